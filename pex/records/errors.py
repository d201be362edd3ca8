"""What can be wrong with records. The reader and the writer turn these into a warning or a `PexError`."""


class Damaged(Exception):
    """The bytes are not those that were written. The records before this point can be trusted."""


class CutShort(Damaged):
    """The file ends in the middle of a record or a block."""


class Invalid(Exception):
    """The content breaks a rule of the format or of the model. The message is a clause that says which."""
