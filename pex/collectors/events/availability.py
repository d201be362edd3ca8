"""Finding out, as a session starts, which of the events that a trace asks for cannot be had, and why."""

import errno
import os
import shutil
from collections.abc import Iterator, Set

from pex.abi.session import Preload
from pex.collectors.events.config import OF_KERNEL, OF_PROCESSES
from pex.collectors.wording import perf_cure
from pex.definition.model import Definition
from pex.definition.spelling import listed
from pex.model.events.kinds import EventKind
from pex.model.patterns import ANY
from pex.process.agent import preload_of
from pex.session.session import Session

_GAPS = "gaps"


def may_have_agents(session: Session) -> bool:
    request, patterns = session.plan.request, session.definition.jobs
    return bool(request.command or request.processes or any({each.name, each.pid} != {ANY} for each in patterns))


def beyond_kernel(definition: Definition) -> frozenset[str]:
    """The events that a job lacks without the agent. The kernel does not know in which procedure one happened."""
    is_narrowed = definition.programs or definition.trigger
    return definition.events - {"sample"} - (frozenset() if is_narrowed else OF_KERNEL | OF_PROCESSES)


def note_gaps(session: Session, perf_error: int) -> str:
    """Keeps the sentences for the collection, and returns them."""
    sentences = list(_gaps(session, perf_error))
    (session.memory / _GAPS).touch(0o600)
    (session.memory / _GAPS).write_bytes(os.fsencode("\0".join(sentences)))
    return " ".join(sentences)


def read_gaps(session: Session) -> list[str]:
    file = session.memory / _GAPS
    return list(filter(None, os.fsdecode(file.read_bytes()).split("\0"))) if file.exists() else []


def no_events(names: Set[str]) -> str:
    return f"no {listed(kind.name.lower() for kind in EventKind if kind.name.lower() in names)} events"


def perf_trouble(error: int) -> str:
    if error in (errno.EACCES, errno.EPERM, errno.ENOSYS):
        return f"perf events are forbidden. {perf_cure()}"
    return f"perf events cannot be opened ({os.strerror(error)}). Raise `ulimit -l` and `ulimit -n`."


def _gaps(session: Session, perf_error: int) -> Iterator[str]:
    definition, command = session.definition, session.plan.request.command
    asked, program = definition.events, shutil.which(command[0]) if command else None
    is_closed = program is not None and preload_of(program, command) in (
        Preload.PRELOAD_PASSES_THROUGH,
        Preload.PRELOAD_REFUSED,
    )
    of_kernel, of_agent = asked & OF_KERNEL, frozenset[str]()
    if is_closed or not may_have_agents(session):
        of_agent = beyond_kernel(definition)
        of_kernel = asked - of_agent - {"sample"}
    why = "" if of_agent.isdisjoint(OF_KERNEL | OF_PROCESSES) else ", as `pgm` and `trigger` do"
    if of_agent and is_closed:
        yield (
            f"{command[0]} itself has {no_events(of_agent)}. They need the agent{why}, and that cannot enter a static, "
            "setuid or foreign program."
        )
    elif of_agent:
        yield f"There are {no_events(of_agent)}. They need a named job{why}: add --pid, a `job` or a command."
    if of_kernel and perf_error:
        yield f"There are {no_events(of_kernel)}, as {perf_trouble(perf_error)}"
    if asked <= of_agent | (of_kernel if perf_error else frozenset()):
        yield "That leaves no event that was asked for, but the jobs are still measured: see `pex report --type task`."
