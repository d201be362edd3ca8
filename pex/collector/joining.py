"""Bringing the agent into the running jobs that a session has chosen."""

import os
import time

from pex.collector.accounting import read_stat, status_field
from pex.collector.attach.enter import check, enter
from pex.collector.attach.target import CannotEnter, NotNow, check_observable
from pex.collector.data_areas import data_areas_directory
from pex.collector.leftovers import sweep
from pex.collector.service import Service
from pex.collector.session import Session
from pex.collector.sighting import Sighting
from pex.collector.tracing.orders import hears_kernel
from pex.collector.tracing.reach import beyond_kernel, no_events
from pex.collector.watch import Watch
from pex.definition.model import Definition
from pex.model.errors import PexError

_PATIENCE_AT_START_S = 3.0
_PATIENCE_IN_ROUND_S = 0.02


def can_do_without_agent(definition: Definition) -> bool:
    """Whether a job that the agent cannot enter still gives some of what is asked for."""
    return definition.takes_samples or hears_kernel(definition)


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


def join_at_start(session: Session, watch: Watch, service: Service) -> str:
    """Under the lock. Says how it went; raises PexError if a job that was given by pid cannot be entered."""
    chosen = [sighting for sighting in watch.running if sighting.is_chosen]
    deadline = time.monotonic() + _PATIENCE_AT_START_S
    while join_awaiting(session, watch, service) and time.monotonic() < deadline:
        time.sleep(0.002)
        began = time.monotonic()
        service.answer()
        deadline += time.monotonic() - began
    service.answer()
    by_key = {(sighting.pid, sighting.born): sighting for sighting in chosen}
    for pid, born in watch.scope.named:
        sighting, stat = by_key.get((pid, born)), read_stat(pid)
        if sighting is None or ((stat is None or stat.is_zombie) and sighting.note):
            raise PexError(f"Process {pid} ended before it could be joined.")
        if sighting.awaits_agent and (tracer := status_field(pid, "TracerPid")) not in ([], ["0"]):
            raise PexError(f"Process {pid} is being traced by process {tracer[0]}. Detach that debugger first.")
        if sighting.note and not sighting.awaits_agent and not can_do_without_agent(session.definition):
            raise PexError(f"Process {pid} ({sighting.meter.name}) {sighting.note}")
    joined = [str(sighting.pid) for sighting in chosen if not sighting.note]
    lines = [f"Joined pid {', '.join(joined)}."] if joined else []
    lines += [f"Process {sighting.pid} {sighting.note}" for sighting in watch.running if sighting.note]
    if any(sighting.awaits_agent for sighting in chosen):
        lines.append("The runner keeps trying.")
    if watch.scope.goes_by_name:
        lines.append("Jobs that match later will be joined." if watch.running else "No job matches yet, so it waits.")
    elif not chosen:
        lines.append(f"It {'samples' if session.is_sampled else 'measures'} {len(watch.running)} jobs from outside.")
    return " ".join(lines)


def join_awaiting(session: Session, watch: Watch, service: Service) -> bool:
    """Under the lock: one try for each job that awaits the agent. Returns whether any still does."""
    awaiting = [sighting for sighting in watch.running if sighting.awaits_agent]
    for sighting in awaiting:
        before = sighting.awaits_agent, sighting.note
        _try(session, sighting, service)
        watch.has_changed |= before != (sighting.awaits_agent, sighting.note)
    return any(sighting.awaits_agent for sighting in awaiting)


def _try(session: Session, sighting: Sighting, service: Service) -> None:
    try:
        enter(session, sighting.pid, sighting.born, _PATIENCE_IN_ROUND_S, service.listen_to)
        sighting.awaits_agent, sighting.note = False, ""
    except NotNow as doing:
        sighting.note = f"has not been joined: it {doing}."
    except CannotEnter as reason:
        missing = beyond_kernel(session.definition)
        sighting.awaits_agent = False
        sighting.note = f"{reason} It has {no_events(missing)}." if missing else str(reason)
    except OSError:
        sighting.note = "ended before it could be joined."
        stat = read_stat(sighting.pid)
        sighting.awaits_agent = stat is not None and not stat.is_zombie  # It has only exec'd.
