"""The kinds of event in a trace, and the figures that each has."""

from enum import IntEnum


class EventKind(IntEnum):
    """Reports name each in lower case. The numbers are stored in collections."""

    CALL = 1
    RETURN = 2
    """This and EXCEPTION have the duration since the CALL, if that is in the trace. A YIELD, and any exit from a plain
    generator, has that since the latest CALL or RESUME."""
    EXCEPTION = 3
    """A procedure is left by an exception or a `longjmp`, with no RETURN. The object is a Python exception's type."""
    RESUME = 4
    """A generator or coroutine goes on. Its first step is a CALL."""
    YIELD = 5
    ALLOC = 6
    """Address and bytes. The object is the function: `malloc`, `realloc`, `new`, `mmap`, `python` and so on. A resize
    is a FREE and an ALLOC."""
    FREE = 7
    """Address and object, and bytes only for `munmap`."""
    GC = 8
    """Duration. The object is the generation, and the value the number of objects that were collected."""
    OPEN = 9
    """From here to SYNC: duration, and the path as the object. The value is the error's number if it failed."""
    READ = 10
    WRITE = 11
    SYNC = 12
    FAULT = 13
    """Address. The object is `minor` or `major`."""
    SWITCH = 14
    """The thread leaves its processor, for the duration. The object is `blocked` or `preempted`."""
    LOCK = 15
    """Address, and the time waited as the duration. The object is the sort of lock."""
    UNLOCK = 16
    WAIT = 17
    """As LOCK, for a condition, a semaphore or a lock of Python's. The value is the error's number if it gave up."""
    CONNECT = 18
    """From here to RECEIVE: duration, the protocol and peer as the object, and a failure's error as the value."""
    ACCEPT = 19
    SEND = 20
    RECEIVE = 21
    COMMIT = 22
    """Duration. The object is the database, or a Python connection's class. A failure has SQLite's code, or 1 for a
    Python exception, as its value."""
    LOAD = 23
    """The library's path and address."""
    FORK = 24
    """The object is `process` or `thread`, and the value the new one's id."""
    EXEC = 25
    """The object is the program's path."""
    SIGNAL = 26
    """The object is its name, and the value its number."""
    EXIT = 27
    """The object is `process`, with the status as its value, or `thread`."""
    SAMPLE = 28
    """The thread was on a processor. The value is the number of intervals that it stands for."""
    LOST = 29
    """The value is how many events are missing here."""
    HOLD = 30
    """Address and object as for LOCK. The thread held the lock for the duration while others waited for it."""


ENTRIES = (EventKind.CALL, EventKind.RESUME)
EXITS = (EventKind.RETURN, EventKind.EXCEPTION, EventKind.YIELD)
"""The stack of either sort has the procedure itself on top."""
