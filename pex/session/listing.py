"""The sessions of a library, for `pex list`."""

import time
from contextlib import suppress
from dataclasses import dataclass

from pex.library import Library
from pex.session.monitor import ProcessMonitor
from pex.session.process_table import build_process_table
from pex.session.session import Session, SessionGone
from pex.session.since import Since


@dataclass(frozen=True)
class SessionSummary:
    name: str
    state: str
    definition: str
    jobs: int | None
    age_s: float
    size_bytes: int


def list_sessions(library: Library) -> list[SessionSummary]:
    summaries = []
    for directory in sorted(library.sessions.glob("[!.]*")):
        with suppress(SessionGone), (session := Session(library, directory.name)).locked():
            summaries.append(_summary(session))
    return summaries


def _summary(session: Session) -> SessionSummary:
    files = list(session.directory.iterdir())
    jobs = None
    if session.has_ended:
        state = "ended"
        files.append(session.destination)
    elif session.is_live:
        timeline = session.read_timeline()
        state = timeline.state.name.lower() + ("" if session.has_runner or timeline.stopped else " (no runner)")
        jobs = len(build_process_table(session.sites(), ProcessMonitor(session).load().observations(), Since()))
        files += [*session.memory.glob("*"), *session.memory.glob("*/*")]
    else:
        state = "interrupted"
    size = 0
    for file in files:
        with suppress(OSError):
            size += file.lstat().st_blocks * 512
    return SessionSummary(
        session.name, state, session.plan.definition_name, jobs, time.time() - session.plan.started, size
    )
