"""The error that a user can put right, and how their own words get into a message."""


class UserError(ValueError):
    """Input that cannot be used. The message says why, and the command prints only that."""

    def _render_traceback_(self) -> list[str]:
        """What a notebook shows in place of a traceback."""
        return [f"UserError: {self}"]


def printable(text: str) -> str:
    """Spell out the characters of a user's text that a terminal would obey, or cannot show."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)
