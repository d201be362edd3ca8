"""The runner's part in counting system calls: by the tracepoint if it may, else by the agent."""

import ctypes
import os
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path

import psutil

from pex.abi.libraries import PACKAGE, load
from pex.abi.session import SessionOption
from pex.abi.tracepoints import Tracepoints
from pex.collectors.events.config import samples_bytes
from pex.collectors.syscalls import slots
from pex.collectors.syscalls.methods import PRIVILEGE, STORE, Method
from pex.collectors.syscalls.tracepoint import find_tracepoints
from pex.model.errors import PexError
from pex.process.observation import Observation
from pex.recorder.threads import create_store
from pex.session.session import Session

_LIBRARY = PACKAGE / "recorder" / "libpexcounter.so"
_CHOICE = "PEXPLORE_SVC"


@cache
def _library() -> ctypes.CDLL:
    return load(ctypes.CDLL, _LIBRARY, "The counter of system calls")


def _check(error: int) -> None:
    if error:
        raise OSError(error, os.strerror(error))


def usable_tracepoints() -> Tracepoints:
    """Raises OSError if there are none for this user."""
    tracepoints = find_tracepoints()
    _check(_library().pex_counter_try(ctypes.byref(tracepoints)))
    return tracepoints


def best_method() -> Method:
    with suppress(OSError):
        usable_tracepoints()
        return Method.TRACEPOINT
    return Method.AGENT


def _chosen_method() -> Method | None:
    choice = os.environ.get(_CHOICE, "").lower()
    if choice and choice not in set(Method):
        raise PexError(f"{_CHOICE} is {choice!r}. Set it to {' or '.join(Method)}, or unset it.")
    return Method(choice) if choice else None


class Counter:
    """Make it under the lock, before the session has jobs."""

    def __init__(self, session: Session) -> None:
        self.method = Method.AGENT
        self.notice = ""
        """What the user should know from the start."""
        self._followed: set[tuple[int, int]] = set()
        self._has_command = bool(session.plan.request.command)
        choice, cause = _chosen_method(), f"{_CHOICE} asks for the agent"
        if choice is not Method.AGENT:
            try:
                _start_tracepoint(session)
                self.method = Method.TRACEPOINT
                return
            except OSError as error:
                cause = f"the kernel's tracepoint cannot be used ({error.strerror or error})"
        if choice is Method.TRACEPOINT:
            raise PexError(f"System calls cannot be counted exactly: {cause}. {PRIVILEGE}")
        _prepare_agent(session)
        seen = "those of the C library" if self._has_command else "reads and writes"
        self.notice = f"Of the system calls only {seen} are counted, as {cause}.{'' if choice else f' {PRIVILEGE}'}"

    @property
    def would_count_agent(self) -> bool:
        """The kernel cannot tell the calls that load and run the agent from the job's own."""
        return self.method is Method.TRACEPOINT

    def follow_launch(self) -> None:
        """Call it from the thread that is about to spawn the command."""
        if self.method is Method.TRACEPOINT and (error := _library().pex_counter_follow(0)):
            raise PexError(f"System calls cannot be counted: {os.strerror(error)}. Raise `ulimit -n`.")

    def follow_all(self, running: Iterable[Observation]) -> None:
        """The counter knows the children of its jobs already, and notes any job that it cannot follow."""
        if self.method is Method.TRACEPOINT and not self._has_command:
            present = {(observation.born, observation.pid) for observation in running}
            for _, pid in sorted(present - self._followed):
                _library().pex_counter_follow(pid)
            self._followed = present

    def end(self) -> None:
        if self.method is Method.TRACEPOINT:
            _library().pex_counter_end()


def _start_tracepoint(session: Session) -> None:
    tracepoints, path = usable_tracepoints(), session.memory / STORE
    try:
        create_store(path, session.read_timeline(), storage_limit=samples_bytes(session.definition))
        _check(_library().pex_counter_start(os.fsencode(path), ctypes.byref(tracepoints)))
    except OSError:
        path.unlink(missing_ok=True)
        raise


def _prepare_agent(session: Session) -> None:
    """A job waits for the plan of its C library, which is most likely ours. So that is made ready now."""
    slots.create(session.own_site.path / slots.FILE_NAME, session.definition.max_storage_kb * 1024)
    session.own_site.add_option(SessionOption.COUNT_SYSTEM_CALLS)
    if session.plan.request.command:
        from pex.symbols.patching.cache import plan_for

        import_module("pex.runtimes.native.requests")
        for path in (Path(each.path) for each in psutil.Process().memory_maps()):
            if path.name in ("libc.so.6", "ld-linux-x86-64.so.2"):
                with suppress(OSError):
                    plan_for(path, None, "", session.library.plans, for_system_calls=True)
