"""Bringing the agent into the running jobs that a session has chosen."""

import os
import re
import time
from collections import defaultdict

from pex.collectors.events.availability import beyond_kernel, no_events
from pex.collectors.events.config import needs_kernel_events
from pex.definition.model import Definition
from pex.model.errors import PexError
from pex.process.attach.target import CannotEnter, NotNow, check_observable
from pex.process.observation import Observation
from pex.process.orphans import was_handed_agent
from pex.process.procfs import age_s, read_stat, status_field
from pex.runner.attach.enter import check, enter
from pex.runner.requests import RequestServer
from pex.session.cleanup import sweep
from pex.session.monitor import ProcessMonitor
from pex.session.session import Session
from pex.session.shared_memory import data_areas_directory

_PATIENCE_AT_START_S = 3.0
_PATIENCE_IN_ROUND_S = 0.02
_PATIENCE_AFTER_EXEC_S = 1.0
"""A program that a joined job has run has this long to load the agent by itself, before we try to enter it."""
_MOST_PIDS_NAMED = 8


def can_do_without_agent(definition: Definition) -> bool:
    """Whether a job that the agent cannot enter still gives some of what is asked for."""
    return definition.takes_samples or needs_kernel_events(definition)


def checked_processes(pids: tuple[int, ...], *, is_sampled: bool = False) -> list[tuple[int, int]]:
    """Each pid with its start time, once it is known that none will be refused."""
    sweep()  # A job may still be in a session whose library was deleted.
    processes = []
    for pid in dict.fromkeys(pids):
        stat, leader = read_stat(pid), status_field(pid, "Tgid")
        try:
            if stat is None or stat.is_zombie:
                raise ProcessLookupError
            if leader != [str(pid)]:
                raise PexError(f"{pid} is a thread. Give its process: --pid {''.join(leader)}")
            if stat.is_kernel_thread or pid == os.getpid():
                raise CannotEnter("is not a program that pex can enter.")
            if is_sampled:
                check_observable(pid)
            else:
                check(pid, data_areas_directory())
        except CannotEnter as error:
            raise PexError(f"Process {pid} ({stat.name if stat else '?'}) {error}") from None
        except OSError:
            raise PexError(
                f"There is no process {pid}. `ps -e` or `pgrep NAME` gives the pids of running ones."
            ) from None
        processes.append((pid, stat.born))
    return processes


def join_at_start(session: Session, monitor: ProcessMonitor, server: RequestServer) -> str:
    """Under the lock. Says how it went; raises PexError if a job that was given by pid cannot be entered."""
    chosen = [observation for observation in monitor.running if observation.is_chosen]
    for each in chosen:
        each.is_late = False
    _join_families(session, monitor, server, chosen)
    by_key = {each.key: each for each in chosen}
    ended = []
    for pid, born in monitor.scope.named:
        observation, stat = by_key.get((pid, born)), read_stat(pid)
        if observation is None or ((stat is None or stat.is_zombie) and observation.note):
            ended.append(pid)
            continue
        if observation.awaits_agent and (tracer := status_field(pid, "TracerPid")) not in ([], ["0"]):
            raise PexError(f"Process {pid} is being traced by process {tracer[0]}. Detach that debugger first.")
        if observation.note and not observation.awaits_agent and not can_do_without_agent(session.definition):
            raise PexError(f"Process {pid} ({observation.meter.name}) {observation.note}")
    if ended and len(ended) == len(monitor.scope.named):
        raise PexError(f"Process {ended[0]} ended before it could be joined.")
    chosen_pids = {observation.pid for observation in chosen}
    joined = [observation for observation in chosen if not observation.note]
    descendants = [each for each in joined if each.parent in chosen_pids and each.key not in monitor.scope.named]
    roots = [observation for observation in joined if observation not in descendants]
    lines = [f"Joined pid {_pids(roots)}."] if roots else []
    if count := len(descendants):
        lines.append(f"Joined {count} running descendant{'s' * (count > 1)}: pid {_pids(descendants)}.")
    running = {observation.pid for observation in monitor.running}
    lines += [f"Process {pid} ended before it could be joined." for pid in ended if pid not in running]
    about = defaultdict(list)
    for observation in monitor.running:
        about[observation.note].append(observation)
    for note, jobs in about.items():
        if note:
            lines.append(f"{'Process' if len(jobs) == 1 else 'Each of the processes'} {_pids(jobs)} {note}")
    if any(observation.awaits_agent for observation in chosen):
        lines.append("The runner keeps trying.")
    if monitor.scope.goes_by_name:
        lines.append("Jobs that match later will be joined." if monitor.running else "No job matches yet, so it waits.")
    elif not chosen:
        verb = "samples" if session.definition.takes_samples else "measures"
        lines.append(f"It {verb} {len(monitor.running)} jobs from outside.")
    return " ".join(lines)


def _join_families(session: Session, monitor: ProcessMonitor, server: RequestServer, chosen: list[Observation]) -> None:
    """Until all are joined, or none has been for a while. A child that is forked meanwhile is found and joined too."""
    deadline, remaining = time.monotonic() + _PATIENCE_AT_START_S, len(chosen)
    while chosen and time.monotonic() < deadline:
        is_pending = join_awaiting(session, monitor, server)
        monitor.look()
        if not is_pending and not any(_needs_entering(session, observation) for observation in monitor.running):
            break
        time.sleep(0.002)
        began = time.monotonic()
        server.answer_series()
        deadline += time.monotonic() - began
        if (awaiting := sum(observation.awaits_agent for observation in chosen)) < remaining:
            deadline, remaining = max(deadline, time.monotonic() + _PATIENCE_AT_START_S), awaiting
    server.answer()


def _pids(jobs: list[Observation]) -> str:
    named = ", ".join(str(observation.pid) for observation in jobs[:_MOST_PIDS_NAMED])
    return named if len(jobs) <= _MOST_PIDS_NAMED else f"{named} and {len(jobs) - _MOST_PIDS_NAMED} more"


def _needs_entering(session: Session, observation: Observation) -> bool:
    if observation.awaits_agent and was_handed_agent(observation.pid, session.memory):
        observation.is_late = False
        return age_s(observation.born) > _PATIENCE_AFTER_EXEC_S
    return observation.awaits_agent


def join_awaiting(session: Session, monitor: ProcessMonitor, server: RequestServer) -> bool:
    """Under the lock: one try for each job that awaits the agent, parents first. Returns whether any still does."""
    awaiting = [observation for observation in monitor.running if _needs_entering(session, observation)]
    for observation in awaiting:
        before = observation.awaits_agent, observation.note
        _try(session, observation, server)
        monitor.has_changed |= before != (observation.awaits_agent, observation.note)
    return any(observation.awaits_agent for observation in awaiting)


def _try(session: Session, observation: Observation, server: RequestServer) -> None:
    try:
        enter(session, observation.pid, observation.born, _PATIENCE_IN_ROUND_S, server.listen_to)
        observation.awaits_agent, observation.note = False, ""
    except NotNow as doing:
        observation.note = f"has not been joined: it {doing}."
    except CannotEnter as reason:
        missing = beyond_kernel(session.definition)
        observation.awaits_agent = False
        note = re.sub(r"`pex start` with no --pid [^.]*", "It is measured from outside", str(reason))
        observation.note = f"{note} It has {no_events(missing)}." if missing else note
    except OSError:
        observation.note = "ended before it could be joined."
        stat = read_stat(observation.pid)
        observation.awaits_agent = stat is not None and not stat.is_zombie  # The job has only exec'd.
