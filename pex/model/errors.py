"""The one exception that users see."""


class PexError(Exception):
    """Bad usage, bad input or no permission. The message names the cause and the cure; the command ends with 2."""
