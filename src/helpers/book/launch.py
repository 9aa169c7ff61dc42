"""A Sphinx extension that gives chapters Binder and Colab buttons, once the book has an address.

The theme's own buttons would open the executed notebooks, which are not in the repository.
"""

import re
from pathlib import Path
from typing import Any
from urllib.parse import quote

import nbformat
from sphinx.application import Sphinx
from sphinx.errors import ConfigError

# Colab fetches one notebook and nothing beside it, so its copy starts by fetching the rest.
COLAB_SET_UP = """\
# Run this cell first. It fetches the book, and installs what Colab lacks.
!test -d /content/book || git clone --quiet --depth 1 --branch {branch} {url} /content/book
%run /content/book/src/helpers/book/colab.py /content/book
%cd /content/book/notebooks"""


def _repository(app: Sphinx) -> tuple[str, str] | None:
    """The repository's owner/name and branch, or None while it has no address."""
    options = app.config.html_theme_options
    url, branch = options.get("repository_url"), options.get("repository_branch") or "main"
    if not url:
        return None
    found = re.fullmatch(r"https://github\.com/([\w.-]+/[\w.-]+?)(\.git)?/?", url.strip())
    if not found or not re.fullmatch(r"\w[\w./-]*", branch):
        raise ConfigError("repository must be https://github.com/OWNER/NAME, with a plain branch.")
    return found[1], branch


def add_buttons(app: Sphinx, page: str, template: str, context: dict[str, Any], tree: Any) -> None:
    source = Path(app.srcdir, "notebooks", f"{Path(page).name}.ipynb")
    if not (repository := _repository(app)) or not source.exists():
        return
    name, branch = repository
    notebook = nbformat.read(source, as_version=4)
    set_up = COLAB_SET_UP.format(url=f"https://github.com/{name}", branch=branch)
    notebook.cells.insert(1, nbformat.v4.new_code_cell(set_up, id="colab-set-up"))
    Path(app.outdir, "colab").mkdir(exist_ok=True)
    nbformat.write(notebook, Path(app.outdir, "colab", source.name))
    file, ref = quote(source.name), quote(branch, safe="")
    links = {
        "Binder": f"https://mybinder.org/v2/gh/{name}/{ref}?urlpath=lab/tree/notebooks/{file}",
        "Colab": f"https://colab.research.google.com/github/{name}/blob/colab/{file}",
    }
    buttons = [
        {
            "type": "link",
            "text": host,
            "tooltip": f"Run on {host}",
            "icon": "fas fa-play",
            "url": url,
        }
        for host, url in links.items()
    ]
    group = {"type": "group", "tooltip": "Run this chapter", "icon": "fas fa-rocket"}
    context["header_buttons"].insert(0, group | {"buttons": buttons, "label": "launch-buttons"})


def drop_thebe(app: Sphinx, page: str, template: str, context: dict[str, Any], tree: Any) -> None:
    """jupyter-book loads Thebe's scripts twice, which raises an error, and the book uses none."""
    scripts = context["script_files"]
    scripts[:] = [s for s in scripts if "thebe" not in f"{s.filename}{s.attributes}".lower()]


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("html-page-context", add_buttons, priority=502)
    app.connect("html-page-context", drop_thebe)
    return {"parallel_read_safe": True}
