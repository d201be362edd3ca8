"""Starting a command as the shell would, with the agent preloaded."""

import errno
import os
import resource
import shutil
import sys
from collections.abc import Iterable
from contextlib import nullcontext
from pathlib import Path

from pex.abi.session import JournalEntry, JournalKind, Preload
from pex.collectors.interface import Collector
from pex.model.errors import PexError
from pex.process import child_signal, launcher
from pex.process.agent import preload_of
from pex.process.libc import posix_spawn
from pex.process.orphans import marking_children
from pex.process.procfs import status_field
from pex.runtimes.languages import command_for
from pex.session.journal import LONGEST_TEXT
from pex.session.session import Session
from pex.session.site import Site
from pex.session.timeline import Timeline

_IGNORED_BY_SPAWN = (32, 33)
"""glibc's own signals, which its posix_spawn leaves ignored in the child."""


def hold_closed_streams() -> None:
    """Keeps pex's own files off the descriptors 0 to 2, if the caller closed any. A command still finds it closed."""
    while (spare := os.open(os.devnull, os.O_RDWR | os.O_CLOEXEC)) <= 2:
        pass
    os.close(spare)
    sys.stderr = sys.stderr or os.fdopen(2, "w", closefd=False)


def find_program(name: str) -> str:
    program = shutil.which(name)
    if program is None and os.path.isfile(name) and "/" in name:
        raise PexError(f"{name} is not executable. Run `chmod +x` on it, or name its interpreter first.")
    if program is None:
        advice = (
            f"For the file of that name, use `{command_for(name)}` or ./{name}."
            if os.path.isfile(name)
            else "Check its name and PATH."
        )
        raise PexError(f"{name}: command not found. {advice}")
    return program


def launch(session: Session, collectors: list[Collector], *, blocked: Iterable[int], background: bool) -> int:
    """Returns the pid of the session's command. `blocked` is the signal mask that pex itself was given."""
    command, site, timeline = session.plan.request.command, session.own_site, session.read_timeline()
    for collector in collectors:
        collector.before_launch()
    with_agent = all(collector.allows_agent for collector in collectors)
    program = find_program(command[0])
    preload = preload_of(program, command)
    environment = _own_first_environment()
    is_preloaded = with_agent and preload not in (
        Preload.PRELOAD_REFUSED,
        Preload.CHANGES_IDENTITY,
        Preload.RUNS_NOTHING,
        Preload.NO_ROOM,
    )
    if is_preloaded:
        # The agent takes both out again: see agent/interposers/process/environment.c.
        libraries = [environment[b"LD_PRELOAD"]] if b"LD_PRELOAD" in environment else []
        agent = site.agent_for_any_user() if preload is Preload.PRELOAD_PASSES_THROUGH else site.agent_path
        environment[b"LD_PRELOAD"] = b":".join([*libraries, os.fsencode(agent)])
        environment[b"PEXPLORE_SITE"] = os.fsencode(site.path)

    def spawn(path: str, arguments: list[str]) -> int:
        ignored = int("".join(status_field(os.getpid(), "SigIgn")) or "0", 16)
        defaults = launcher.signals_to_reset()
        own = [each for each in _IGNORED_BY_SPAWN if not ignored >> each - 1 & 1]
        with nullcontext() if is_preloaded else marking_children(session.memory):
            if child_signal.stop_ignoring():
                return child_signal.spawn_ignoring(
                    path, arguments, environment, blocked=blocked, defaults=defaults, new_session=background
                )
            return posix_spawn(
                path, arguments, environment, blocked=blocked, defaults=defaults + own, new_session=background
            )

    began = timeline.now()
    try:
        try:
            pid = spawn(program, command)
        except OSError as error:
            if error.errno != errno.ENOEXEC or preload is not Preload.PRELOAD_WORKS:
                raise
            pid = spawn("/bin/sh", ["sh", program, *command[1:]])
    except OSError as error:
        cause = "the interpreter that it names was not found" if error.errno == errno.ENOENT else error.strerror
        raise PexError(f"Cannot run {command[0]}: {cause}.") from error
    if not with_agent or preload is not Preload.PRELOAD_WORKS:
        name = os.fsencode(os.path.basename(program))[:15]
        entry = JournalEntry(
            kind=JournalKind.JOB_LAUNCHED,
            status=preload,
            pid=pid,
            local_pid=pid,
            uid=os.getuid(),
            ticks=began,
            name=name,
        )
        site.append_to_journal(entry, b"\0".join(map(os.fsencode, command))[:LONGEST_TEXT])
    return pid


def reap(pid: int, site: Site, timeline: Timeline) -> int:
    """Waits for the command, and notes its end as a job's parent does. Returns its status as a shell gives it."""
    _, status, usage = os.wait4(pid, 0)
    is_own_peak = usage.ru_maxrss > resource.getrusage(resource.RUSAGE_SELF).ru_maxrss  # It starts at our size.
    site.append_to_journal(
        JournalEntry(
            kind=JournalKind.JOB_REAPED,
            pid=pid,
            local_pid=pid,
            status=status,
            ticks=timeline.now(),
            cpu_ns=round((usage.ru_utime + usage.ru_stime) * 1e9),
            faults=usage.ru_minflt + usage.ru_majflt,
            disk_bytes=(usage.ru_inblock + usage.ru_oublock) * 512,
            peak_memory_bytes=1024 * usage.ru_maxrss * is_own_peak,
        )
    )
    code = os.waitstatus_to_exitcode(status)
    return code if code >= 0 else 128 - code


def _own_first_environment() -> dict[bytes, bytes]:
    """Not os.environ: under the C locale, Python has added LC_CTYPE to that."""
    entries = (entry.partition(b"=") for entry in Path("/proc/self/environ").read_bytes().split(b"\0"))
    return {name: value for name, equals, value in entries if name and equals and name != launcher.VARIABLE.encode()}
