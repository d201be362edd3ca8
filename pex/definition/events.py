"""The events that a trace can record, by the names that reports give them, and the categories that group them."""

BASE = ("switch", "fork", "exec", "exit", "load", "signal", "sample")
PROGRAM = ("call", "return", "exception")
STORAGE = ("alloc", "free", "gc")
DISK = ("open", "read", "write", "sync")
FAULT = ("fault",)
LOCK = ("lock", "unlock", "wait")
NETWORK = ("connect", "accept", "send", "receive")
JOURNAL = ("commit",)
JAVA = ("entry", "exit", "create", "gc")

CATEGORIES: dict[str, tuple[str, ...]] = {
    "*CALLRTN": PROGRAM,
    "*HEAP": STORAGE,
    "*DSKIO1": DISK,
    "*DSKIO2": DISK,
    "*FILEOPEN": ("open",),
    "*PGMACT": ("fork", "exec", "exit", "load"),
    "*PRFDTA": ("sample",),
    "*TASKSWT": ("switch",),
    "*BASIC": ("switch", "fork", "exec", "exit", "load", "signal"),
    "*SLTEVT": (),
}
