"""Importing, while a command runs, the modules that are needed once it has ended.

Without it, the whole `pex run` of a 1 s program that makes few calls takes longer than cProfile's.
"""

import _imp
import os
import resource
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib import import_module
from threading import Thread
from threading import enumerate as all_threads

_THREAD_NAME = "importing ahead"
_SWITCH_INTERVAL_S = 0.0002
"""After each system call the runner's own thread may wait this long for the GIL."""
_ENOUGH = {resource.RLIMIT_AS: 2**31, resource.RLIMIT_DATA: 2**31, resource.RLIMIT_NOFILE: 256}
"""Under lower limits an import could fail for what the runner holds meanwhile. numpy cannot be tried twice, and its
BLAS ends the process."""


@contextmanager
def importing_ahead(modules: Sequence[str]) -> Iterator[Callable[[], None]]:
    """Gives a function that begins it, if there are a processor, memory and descriptors to spare.

    It goes on in a thread, so that the command's requests, signals and end are seen at once.
    """
    importer = Thread(target=import_all, args=[modules], name=_THREAD_NAME)

    def begin() -> None:
        if not importer.ident and _has_room():
            sys.setswitchinterval(_SWITCH_INTERVAL_S)
            with suppress(RuntimeError):  # There is a limit on threads or memory.
                importer.start()

    try:
        yield begin
    finally:
        if importer.ident:
            importer.join()


def await_imports() -> None:
    for thread in all_threads():
        if thread.name == _THREAD_NAME:
            thread.join()


@contextmanager
def imports_paused() -> Iterator[None]:
    """The importing thread stops at its next module, and so reads no more files."""
    _imp.acquire_lock()
    try:
        yield
    finally:
        _imp.release_lock()


def _has_room() -> bool:
    is_tight = any(0 <= resource.getrlimit(kind)[0] < enough for kind, enough in _ENOUGH.items())
    return len(os.sched_getaffinity(0)) > 1 and not is_tight


def import_all(modules: Sequence[str]) -> None:
    with suppress(ImportError, MemoryError, OSError):  # It fails again where it is needed, and is reported there.
        for name in modules:
            import_module(name)
