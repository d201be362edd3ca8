"""Importing, while a command runs, the modules that are needed once it has ended."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib import import_module
from threading import Timer

_SWITCH_INTERVAL_S = 0.0002
"""After each system call the runner's own thread may wait this long for the GIL."""


@contextmanager
def importing_ahead(modules: Sequence[str], *, after_s: float) -> Iterator[None]:
    """In a thread, so that the command's requests, signals and end are seen at once. It needs a processor to spare."""
    importer = Timer(after_s, _import_all, [modules])
    if len(os.sched_getaffinity(0)) > 1:
        sys.setswitchinterval(_SWITCH_INTERVAL_S)
        with suppress(RuntimeError):  # There is a limit on threads or memory.
            importer.start()
    try:
        yield
    finally:
        importer.cancel()
        if importer.is_alive():
            importer.join()


def _import_all(modules: Sequence[str]) -> None:
    with suppress(ImportError, MemoryError, OSError):  # It fails again where it is needed, and is reported there.
        for name in modules:
            import_module(name)
