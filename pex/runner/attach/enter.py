"""Bringing the agent into one running job, a step at a time."""

import os
import re
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from pex.abi.attach import AttachOutcome, AttachRequest
from pex.abi.session import Control, SessionState
from pex.abi.thread_start import THREAD_STACK_SIZE
from pex.process.agent import AGENT
from pex.process.attach.inject import inject, last_request
from pex.process.attach.memory import Memory
from pex.process.attach.seccomp import sandboxed_threads
from pex.process.attach.target import FROM_OUTSIDE, CannotEnter, NotNow, Target, examine, open_memory, own_thread_ids
from pex.process.attach.tracer_task import in_child
from pex.process.procfs import is_emulated, read_stat, status_field
from pex.process.untrusted import text
from pex.runner.sites import add_attached_program, site_for
from pex.runtimes.table import MANAGED
from pex.session.cleanup import PREFIX
from pex.session.session import Session
from pex.session.site import Site

_AGENT_ADDRESS_SPACE = 6_000_000
_IN_OTHER_SESSION = "is already in another session, and a job can be in one at a time. `pex list sessions` shows yours."


def check(pid: int, memory_directory: Path) -> None:
    """Raises CannotEnter for all that can be known beforehand, and OSError if the job has ended."""
    _check_kernel()
    with suppress(NotNow), open_memory(pid) as memory:
        _check_reach(pid, memory_directory)
        _examine(memory)
        _check_room(memory)
        sandboxed_threads(pid)
        if _present_site(memory):
            raise CannotEnter(_IN_OTHER_SESSION)


def enter(session: Session, pid: int, born: int, patience_s: float, prepare: Callable[[Site], None]) -> None:
    """Returns if the agent is in. Otherwise does what can be done now, and raises NotNow, CannotEnter or OSError."""
    _check_kernel()
    with open_memory(pid) as memory:
        if (stat := read_stat(pid)) is None or stat.born != born:
            raise ProcessLookupError(f"process {pid} has ended")
        if request := last_request(memory):
            if request.outcome == AttachOutcome.ATTACH_WAITING and _is_loading(pid, request):
                locks = ", ".join(f"the {runtime.language.engine_lock}" for runtime in MANAGED)
                raise NotNow(f"holds {locks} or the loader's lock in a long call")
            memory.refresh()  # The loading thread may have finished since the mappings and the request were read.
            request = last_request(memory)
        present = _present_site(memory)
        if present and present.parent != session.memory.resolve():
            raise CannotEnter(_IN_OTHER_SESSION)
        was_forked_meanwhile = request is not None and request.outcome == AttachOutcome.ATTACH_WAITING
        if present and not was_forked_meanwhile:
            return
        _check_reach(pid, session.memory)
        target = _examine(memory)
        site = site_for(session, _uid_for_files(pid))
        if request and request.site == os.fsencode(site.path):
            _raise_failure(request, site)
        _check_room(memory)
        is_loaded = bool(memory.objects_named(AGENT.name))
        library = os.fsencode(AGENT.name if is_loaded else site.agent_path)
        prepare(site)
        add_attached_program(session, memory.program_names())
        in_child(lambda: inject(memory, target, library, os.fsencode(site.path), time.monotonic() + patience_s))
    raise NotNow("is loading the agent")


def _examine(memory: Memory) -> Target:
    target = examine(memory)
    for runtime in MANAGED:
        if refusal := runtime.refusal(memory):
            raise CannotEnter(f"{refusal} {FROM_OUTSIDE}")
    return target


def _check_room(memory: Memory) -> None:
    """A load that failed half-way would leave the job with still less of its allowance."""
    limit = re.search(r"^Max address space +(\d+)", Path(f"/proc/{memory.pid}/limits").read_text(), re.MULTILINE)
    needed = THREAD_STACK_SIZE + (0 if memory.objects_named(AGENT.name) else _AGENT_ADDRESS_SPACE)
    if limit and (left := int(limit[1]) - sum(mapping.end - mapping.start for mapping in memory.mappings)) < needed:
        raise CannotEnter(
            f"cannot start the thread that loads the agent: the two take {needed / 1e6:.1f} MB of address space, and "
            f"its `ulimit -v` leaves {max(0, left) / 1e6:.1f}. Raise that with `prlimit --pid {memory.pid} --as=BYTES`."
        )


def _uid_for_files(pid: int) -> int:
    return int((status_field(pid, "Uid") or ["0"])[-1])


def _check_kernel() -> None:
    if is_emulated():
        raise CannotEnter("runs under gVisor, whose ptrace lacks what attaching needs. Start it with `pex run`.")


def _check_reach(pid: int, directory: Path) -> None:
    """The job has to find the session's memory and the agent under the same names as we do."""
    cures = {directory: "set PEXPLORE_DATA_AREAS to a directory that has the same path for both"}
    if not Site(directory, _uid_for_files(pid)).has_copy_of_agent:
        cures[AGENT] = "install pex at a path that both share"
    for path, cure in cures.items():
        if not _sees(pid, path):
            raise CannotEnter(
                f"is in another mount namespace or root directory, where it cannot see {path}. Run pex in there, "
                f"or {cure}."
            )


def _sees(pid: int, path: Path) -> bool:
    with suppress(OSError):
        return os.path.samefile(f"/proc/{pid}/root{path.resolve()}", path)
    os.stat(f"/proc/{pid}/root")
    return False


def _present_site(memory: Memory) -> Path | None:
    """The site of the unfinished session that the job is in."""
    for mapping in (each for each in memory.mappings if each.path.endswith("/control")):
        path = Path(mapping.path)
        if path.parent.parent.name.startswith(PREFIX) and mapping.offset == 0:
            (state,) = memory.unpack("I", mapping.start + Control.state.offset)
            if state != SessionState.STOPPED:
                return path.parent
    return None


def _is_loading(pid: int, request: AttachRequest) -> bool:
    """A request can be left waiting for good: in a child that was forked meanwhile, or if its maker was killed."""
    if not request.tid:
        return bool(request.thread) and len(os.listdir(f"/proc/{pid}/task")) > 1
    return request.tid in own_thread_ids(pid)


def _why_not_loaded(loaders_error: str) -> str:
    if "static TLS" in loaders_error:
        return (
            "cannot load the agent: its libraries have used up the C library's spare static TLS. Start it with "
            "GLIBC_TUNABLES=glibc.rtld.optional_static_tls=1024 (or more than it has now), or under `pex run`."
        )
    return f"cannot load the agent: {loaders_error}. Install pex where the job's user can read it."


def _raise_failure(request: AttachRequest, site: Site) -> None:
    reasons = {
        AttachOutcome.ATTACH_BUSY.value: _IN_OTHER_SESSION,
        AttachOutcome.ATTACH_NO_SITE.value: f"cannot open {site.path}, or holds the agent of another release of pex.",
        AttachOutcome.ATTACH_NO_THREAD.value: "cannot start the thread that loads the agent. It may be at its limit.",
        AttachOutcome.ATTACH_NOT_LOADED.value: _why_not_loaded(text(request.library)),
    }
    if request.outcome in reasons:
        raise CannotEnter(reasons[request.outcome])
