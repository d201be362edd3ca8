"""The events that a trace can record, in their families, and the categories that group them."""

from typing import Literal, get_args

_Whole = Literal["*NONE", "*ALL"]
Base = Literal[_Whole, "*SWITCH", "*FORK", "*EXEC", "*EXIT", "*LOAD", "*SIGNAL", "*PMCO"]
Program = Literal[_Whole, "*CALL", "*RETURN", "*EXCEPTION"]
Storage = Literal[_Whole, "*ALLOC", "*FREE", "*GC"]
Disk = Literal[_Whole, "*OPEN", "*READ", "*WRITE", "*SYNC"]
Fault = Literal[_Whole, "*FAULT"]
Lock = Literal[_Whole, "*LOCK", "*UNLOCK", "*WAIT", "*HOLD"]
Network = Literal[_Whole, "*CONNECT", "*ACCEPT", "*SEND", "*RECEIVE"]
Journal = Literal[_Whole, "*COMMIT"]
Java = Literal[_Whole, "*ENTRY", "*EXIT", "*CREATE", "*GC"]
Category = Literal[
    "*CALLRTN", "*HEAP", "*DSKIO1", "*DSKIO2", "*FILEOPEN", "*PGMACT", "*PRFDTA", "*TASKSWT", "*BASIC", "*SLTEVT"
]


def members(words: tuple[str, ...]) -> tuple[str, ...]:
    """The words other than *NONE and *ALL."""
    return tuple(word for word in words if word not in get_args(_Whole))


CATEGORIES: dict[Category, tuple[str, ...]] = {
    "*CALLRTN": members(get_args(Program)),
    "*HEAP": members(get_args(Storage)),
    "*DSKIO1": members(get_args(Disk)),
    "*DSKIO2": members(get_args(Disk)),
    "*FILEOPEN": ("*OPEN",),
    "*PGMACT": ("*FORK", "*EXEC", "*EXIT", "*LOAD"),
    "*PRFDTA": ("*PMCO",),
    "*TASKSWT": ("*SWITCH",),
    "*BASIC": ("*SWITCH", "*FORK", "*EXEC", "*EXIT", "*LOAD", "*SIGNAL"),
    "*SLTEVT": (),
}
