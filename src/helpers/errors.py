"""The error that a user can put right."""


class UserError(ValueError):
    """Input that cannot be used. The message says why, and the command prints only that."""
