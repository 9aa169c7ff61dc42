"""What a chapter's outputs and the site that renders them must agree on."""

from html import escape

VECTORS = "MARROWBOOK_VECTORS"  # the build sets this variable, to get each figure as SVG too
FOR_THE_SITE = "marrowbook"  # the key, in an output's metadata, of what the site exports
NUMBER, EXPORT = "<!--number-->", "<!--export-->"  # the places of a table's number and links


def folded(title: str, html: str) -> str:
    """HTML that opens with a click on ``title``."""
    return f'<details class="folded"><summary>{escape(sentence(title))}</summary>{html}</details>'


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:]
