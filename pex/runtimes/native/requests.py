"""The runner's answers to what jobs with native code ask of it. See `runtimes/native/agent/runner.c`."""

import os
import re
import stat
from contextlib import suppress
from pathlib import Path

from pex.abi.requests import RequestKind, RunnerRequest
from pex.files import atomic_write
from pex.process.attach.memory import Mapping, read_mappings
from pex.process.orphans import has_joined
from pex.process.procfs import status_field
from pex.process.untrusted import text
from pex.runtimes.native.coverage import note_coverage
from pex.runtimes.native.perf_warm_up import warm_up_perf_events
from pex.runtimes.runtime import Requester
from pex.symbols.patching.cache import plan_for
from pex.symbols.patching.plan import Plan, refusal

_LARGEST_PROGRAM = 2**34


def answer(site: Requester, request: RunnerRequest) -> None:
    """Serves only a job of the session that the site's user could read and change, or for plans, one of theirs."""
    pid, may_serve = request.pid, False
    wants_plan = request.kind in (
        RequestKind.WANT_PLAN,
        RequestKind.WANT_PLAN_WITHOUT_STUBS,
        RequestKind.WANT_SYSCALL_POINTS,
    )
    if wants_plan and (site.plans / _plan_name(request)).exists():  # Jobs that are joined together all ask for it.
        return
    with suppress(OSError):
        may_change = site.uid in (os.geteuid(), os.stat(f"/proc/{pid}/mem").st_uid)
        may_ask = may_change or (wants_plan and set(status_field(pid, "Uid")) == {str(site.uid)})
        may_serve = may_ask and has_joined(pid, site.session_memory)
    if wants_plan:
        _give_plan(site, request, pid, may_serve)
    elif not (may_serve and _help(pid, request)) and re.fullmatch(rb"[0-9a-f]{16}", request.name):
        _publish(site, text(request.name), b"")


def _help(pid: int, request: RunnerRequest) -> bool:
    """False if we may not trace the job, as under Yama for a daemon that has left its parent."""
    from pex.runtimes.native.thread_requests import help_with_threads  # A job that wants a plan need not wait for it.

    try:
        help_with_threads(pid, request)
    except PermissionError:
        return False
    return True


def _publish(site: Requester, name: str, content: bytes) -> None:
    if not (site.plans / name).exists():
        with atomic_write(site.plans / name, replace=True, mode=0o400, durable=False) as stream:
            stream.write(content)
            os.fchown(stream.fileno(), site.uid, -1)


def _plan_name(request: RunnerRequest) -> str:
    return f"{request.number:016x}"


def _give_plan(site: Requester, request: RunnerRequest, pid: int, may_serve: bool) -> None:
    program, mappings = text(request.name), []
    with suppress(OSError):
        mappings = read_mappings(pid) if may_serve else []
    mapping = next((mapping for mapping in mappings if mapping.start <= request.address < mapping.end), None)
    plan = _plan(site, pid, mapping, request) if mapping else None
    if plan is None and not os.path.exists(f"/proc/{pid}"):
        return
    plan = plan or refusal(f"has no figures for {program}: its file has been replaced, or cannot be read.")
    if mapping and (plan.patched or plan.skipped):
        note_coverage(site.session_memory, program, mapping.path, plan)
        warm_up_perf_events()
    _publish(site, _plan_name(request), plan.image)


def _plan(site: Requester, pid: int, mapping: Mapping, request: RunnerRequest) -> Plan | None:
    """Plans from the very file that is mapped. For another user's job no path is followed: it could lead anywhere."""
    path = mapping.path.removesuffix(" (deleted)")
    sources = [f"/proc/{pid}/map_files/{mapping.start:x}-{mapping.end:x}"]
    with suppress(OSError):
        if site.uid == os.geteuid():
            sources += [f"/proc/{pid}/exe"] * (os.readlink(f"/proc/{pid}/exe") == mapping.path)
            sources += [path] * (path == mapping.path)
    folder = Path(path).parent if site.uid == os.geteuid() else None
    for source in filter(_may_be_program, sources):
        with suppress(OSError), open(source, "rb") as file:
            opened, for_calls = Path(f"/proc/self/fd/{file.fileno()}"), request.kind == RequestKind.WANT_SYSCALL_POINTS
            name, plans, no_stubs = text(request.name), site.plan_cache, RequestKind.WANT_PLAN_WITHOUT_STUBS
            return plan_for(
                opened, folder, name, plans, for_system_calls=for_calls, without_stubs=request.kind == no_stubs
            )
    return None


def _may_be_program(path: str) -> bool:
    """All of the file will be read, and a job can map /dev/zero or a terabyte of holes."""
    with suppress(OSError):
        file = os.stat(path)
        return stat.S_ISREG(file.st_mode) and file.st_size <= _LARGEST_PROGRAM
    return False
