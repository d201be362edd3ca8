"""What can be done to a session: create, suspend, resume, snapshot and stop it. None of it needs the runner."""

import os
import resource
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from pex.abi.session import SessionState
from pex.collectors.table import COLLECTORS, collectors_of
from pex.definition.model import Definition
from pex.files import atomic_write, check_writable
from pex.library import Library
from pex.model.errors import PexError
from pex.model.job import Job
from pex.process.procfs import pid_namespace
from pex.runner.sites import create_site
from pex.session.monitor import ProcessMonitor
from pex.session.session import Request, Session, SessionGone
from pex.session.since import Cursors, Since
from pex.session.site import pid_of_area

if TYPE_CHECKING:
    from pex.model.collection import Collection

_RESUME_PATIENCE_S = 2.0
_LEAST_ADDRESS_SPACE_MB = 500
"""With less address space, numpy's BLAS may end the process as it loads, when the command has already begun."""


def create(
    library: Library, name: str, definition: Definition, request: Request, *, is_named_later: bool = False
) -> Session:
    """Checks all that can be checked beforehand, and makes the session, suspended.

    With `is_named_later`, whoever stops the session names its collection, so an existing one is no obstacle yet.
    """
    if definition.java_events:
        raise PexError(f"{definition.name} sets `jvaevt`, and pex collects no Java events. Remove that key.")
    for kind in COLLECTORS:
        if kind.wanted(definition):
            kind.check(definition, request)
    if 0 <= (allowed_mb := resource.getrlimit(resource.RLIMIT_AS)[0] // 10**6) < _LEAST_ADDRESS_SPACE_MB:
        raise PexError(
            f"pex needs {_LEAST_ADDRESS_SPACE_MB} MB of address space, and `ulimit -v` allows {allowed_mb}. "
            "To limit only a command, put `prlimit --as=BYTES` before it."
        )
    library.create()
    with suppress(SessionGone):
        earlier = Session(library, name)
        if not earlier.has_ended:
            raise PexError(f"There is already a session {earlier.name}. End it with `pex stop {earlier.name}`.")
    destination = Path(request.output) if request.output else library.collection_path(name)
    check_writable(destination, replace=request.replace or is_named_later)
    with suppress(SessionGone), (earlier := Session(library, name)).locked():
        if earlier.has_ended:
            earlier.remove()
    return Session.create(library, name, definition, request, _prepare)


def _prepare(session: Session) -> None:
    create_site(session, session.own_site)
    for collector in collectors_of(session):
        collector.prepare()


@contextmanager
def removed_on_failure(session: Session) -> Iterator[None]:
    """Needs the lock. A session that could not begin leaves nothing behind."""
    try:
        yield
    except BaseException:
        monitor = ProcessMonitor(session)
        halt(session, monitor)
        release(session, monitor)
        session.remove()
        raise


def change_state(session: Session, monitor: ProcessMonitor, state: SessionState) -> None:
    """Needs the lock. The jobs are looked at as the state changes, to leave out what they use while it is off."""
    timeline = session.read_timeline()
    was_on = timeline.is_on
    if was_on or state is SessionState.COLLECTING:
        monitor.look()  # A job that is found dead now died before the change.
    timeline.change(state)
    session.write_timeline(timeline)
    collectors = collectors_of(session)
    for collector in collectors:
        collector.change_state(state)
    for collector in collectors:
        collector.await_state()
    if was_on:
        monitor.look(just_went_off=True)
    monitor.save()


def suspend(session: Session) -> None:
    with session.locked():
        _require(session, SessionState.COLLECTING)
        change_state(session, ProcessMonitor(session).load(), SessionState.SUSPENDED)


def resume(session: Session) -> None:
    """Returns once the jobs have their hooks back, or have had fair time to."""
    with session.locked():
        _require(session, SessionState.SUSPENDED)
        for collector in collectors_of(session):
            collector.check_resume()
        monitor = ProcessMonitor(session).load()
        change_state(session, monitor, SessionState.COLLECTING)
        running = {observation.pid for observation in monitor.running}
        deadline = time.monotonic() + _RESUME_PATIENCE_S
        while _any_parked(session, running) and time.monotonic() < deadline:
            time.sleep(0.005)


def _any_parked(session: Session, pids: set[int]) -> bool:
    for site in session.sites():
        latest = {pid_of_area(name): name for name in site.area_names()}
        if any((header := site.area_header(latest[pid])) and header.parked for pid in pids & latest.keys()):
            return True
    return False


def _require(session: Session, state: SessionState) -> None:
    present = session.read_timeline().state if session.is_live else SessionState.STOPPED
    if present is SessionState.STOPPED:
        raise PexError(f"The session {session.name} has ended. `pex stop {session.name}` gives its collection.")
    if present is not state:
        raise PexError(f"The session {session.name} is already {present.name.lower()}.")


def new_cursors(session: Session) -> Cursors:
    """Whoever builds a session's collection again and again passes the same cursors to each build."""
    return {reader: Since(session.directory) for reader in (ProcessMonitor, Job, *map(type, collectors_of(session)))}


def collection_so_far(session: Session, monitor: ProcessMonitor, since: Cursors | None = None) -> "Collection":
    """Needs the lock. Building imports numpy, which the commands that only control a session should not wait for."""
    if session.is_live and not session.has_ended:
        from pex.runner.collection.build import build_collection

        if session.read_timeline().is_on:
            monitor.look()
        return build_collection(session, monitor, since)

    from pex.records.reader import read_collection

    if session.has_ended:
        return read_collection(session.destination)
    if not session.checkpoint.exists():
        raise PexError(
            f"The data of {session.name} was in memory that has been cleared, as by a reboot, before its first "
            f"checkpoint. Remove the session with `pex stop {session.name} --discard`."
        )
    collection = read_collection(session.checkpoint)
    collection.intact = False
    collection.warnings.append("The session's memory was cleared, as by a reboot. This is its last checkpoint.")
    return collection


def snapshot(session: Session, output: Path, *, replace: bool) -> None:
    check_writable(output, replace=replace)
    with session.locked():
        monitor = ProcessMonitor(session).load()
        collection = collection_so_far(session, monitor)
        monitor.save()
    save(collection, output, replace=replace)


def save(collection: "Collection", path: Path, *, replace: bool) -> None:
    from pex.records.writer import write_collection

    write_collection(collection, path, replace=replace)


def finish(session: Session, monitor: ProcessMonitor, output: Path | None, *, replace: bool) -> "Collection":
    """Needs the lock. Stops collecting and saves. If that fails the data stays, for another try."""
    halt(session, monitor)
    collection = collection_so_far(session, monitor)
    try:
        if output:
            save(collection, output, replace=replace)
    except PexError as error:
        raise PexError(f"{error} The data is kept: save it with `pex stop {session.name} --output FILE`.") from error
    finally:
        release(session, monitor)
    return collection


def halt(session: Session, monitor: ProcessMonitor) -> None:
    """Needs the lock. Ends collection for good."""
    if session.is_active:
        change_state(session, monitor, SessionState.STOPPED)


def release(session: Session, monitor: ProcessMonitor) -> None:
    """After `halt`: gives the jobs that still run the memory and the speed that the session took.

    A process that is itself a job, as under `pex.collect`, must neither fork nor be told of its children's stops.
    """
    definition, request, pids = session.definition, session.plan.request, [job.pid for job in monitor.running]
    is_entered = bool(request.command or request.processes or definition.jobs)
    is_patched = is_entered and any(collector.patches_jobs for collector in collectors_of(session))
    if is_patched and pids and os.getpid() not in pids and pid_namespace() == session.plan.pid_namespace:
        from pex.process.attach import tracer_task  # Most commands leave no job behind, and need not wait for these.
        from pex.runner.attach.release import release_jobs

        release_jobs(pids, session.memory, tracer_task.on_thread if request.command else tracer_task.in_child)


def stop(session: Session, output: Path | None, *, replace: bool) -> Path:
    """Returns where the collection is."""
    target = output or session.destination
    replace = replace or (output is None and session.plan.request.replace)
    with session.locked():
        if not session.has_ended:
            check_writable(target, replace=replace)
            finish(session, ProcessMonitor(session).load(), target, replace=replace)
        elif target.resolve() != session.destination.resolve():
            with session.destination.open("rb") as saved, atomic_write(target, replace=replace, mode=0o600) as stream:
                shutil.copyfileobj(saved, stream)
            session.destination.unlink()
        session.remove()
    return target


def discard(session: Session) -> None:
    with session.locked():
        monitor = ProcessMonitor(session).load()
        halt(session, monitor)
        release(session, monitor)
        if session.has_ended:
            session.destination.unlink(missing_ok=True)
        session.remove()
