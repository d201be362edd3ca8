"""The collector of system calls. It counts by the kernel's tracepoint if it may, and else by the agent."""

import os
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from pex.abi.recorder import RecorderKind, Tracepoints
from pex.abi.session import SessionOption
from pex.arch.current import machine
from pex.collectors.ring_collector import RingCollector
from pex.collectors.storage import samples_bytes
from pex.collectors.syscalls.methods import STORE, Method, cure_for
from pex.definition.model import Definition
from pex.model.errors import PexError
from pex.recorder.binding import probe
from pex.session.session import Request, Session
from pex.session.since import Since

if TYPE_CHECKING:
    from pex.collectors.builder import CollectionBuilder

_CHOICE = "PEXPLORE_SVC"


def usable_tracepoints() -> Tracepoints:
    """Raises OSError if there are none for this user."""
    from pex.collectors.syscalls.tracepoint import find_tracepoints  # Other sessions need not wait for psutil.

    tracepoints = find_tracepoints()
    probe(RecorderKind.SYSCALL_COUNTER, tracepoints=tracepoints)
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


class SyscallCollector(RingCollector):
    store_name, launch_error = STORE, "System calls cannot be counted"
    patches_jobs = True

    @staticmethod
    def wanted(definition: Definition) -> bool:
        return definition.system_calls

    @staticmethod
    def check(definition: Definition, request: Request) -> None:
        if any(pid == os.getpid() for pid, _ in request.processes):
            raise PexError(
                f"{definition.name} counts system calls, which pex.collect cannot tell from its own. Leave out `svc`, "
                "or use `pex run`."
            )

    def start(self) -> None:
        session = self.session
        choice, cause = _chosen_method(), f"{_CHOICE} asks for the agent"
        if session.definition.enters_jobs:
            cause = "`heap` needs the agent, whose own calls the kernel's tracepoint would count too"
        elif choice is not Method.AGENT:
            try:
                limit = samples_bytes(session.definition)
                self._start_recorder(RecorderKind.SYSCALL_COUNTER, limit, tracepoints=usable_tracepoints())
                self.allows_agent = False  # The kernel cannot tell the agent's own system calls from the job's.
                return
            except OSError as error:
                cause = f"the kernel's tracepoint cannot be used ({error.strerror or error})"
        cure = cure_for(session.definition)
        if choice is Method.TRACEPOINT:
            raise PexError(f"System calls cannot be counted exactly: {cause}. {cure}")
        _prepare_agent(session)
        seen = "those of the C library" if session.plan.request.command else "reads and writes"
        self.notice = f"Of the system calls only {seen} are counted, as {cause}.{'' if choice else f' {cure}'}"

    def read(self, builder: "CollectionBuilder", since: Since) -> None:
        from pex.collectors.syscalls.build import read_system_calls

        read_system_calls(builder, since)


def _prepare_agent(session: Session) -> None:
    """A job waits for the plan of its C library, which is most likely ours. So that is made ready now."""
    import psutil

    from pex.collectors.syscalls import slots

    slots.create(session.own_site.path / slots.FILE_NAME, session.definition.max_storage_kb * 1024)
    session.own_site.add_option(SessionOption.COUNT_SYSTEM_CALLS)
    if session.plan.request.command:
        from pex.symbols.patching.cache import plan_for

        import_module("pex.runtimes.native.requests")
        for path in (Path(each.path) for each in psutil.Process().memory_maps()):
            if path.name in ("libc.so.6", machine.LOADER):
                with suppress(OSError):
                    plan_for(path, None, "", session.library.plans, for_system_calls=True)
