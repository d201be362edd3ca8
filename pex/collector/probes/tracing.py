"""A probe of the events that a trace has from the kernel."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack

from pex.collector.probes.finding import Finding
from pex.collector.probes.trial import trial
from pex.collector.sampling.layout import StoreRemark
from pex.collector.sampling.store import read_store
from pex.collector.session import Request
from pex.collector.tracing.follower import Follower
from pex.collector.tracing.orders import JOBS
from pex.definition.toml import from_toml
from pex.library import Library
from pex.model.errors import PexError
from pex.model.event_kinds import EventKind

_DEFINITION = from_toml(
    'type = "*TRACE"\ntrctype = ["*CALLRTN", "*TASKSWT"]\nfaultevt = "*ALL"\nmaxstg = 20000',
    origin="pex doctor",
    default_name="PROBE",
)


def tracing(_library: Library) -> Iterator[Finding]:
    command = [sys.executable, "-I", "-S", "-c", "import time; time.sleep(0.01)"]
    with trial(Request(command), _DEFINITION) as running, ExitStack() as afterwards:
        follower = Follower(running.session)
        afterwards.callback(follower.end)
        follower.follow_launch()
        running.run()
        collection = running.finish()
        store = running.session.memory / JOBS
        sees_kernel = not follower.error and StoreRemark.SEES_KERNEL in read_store(store).remarks
    counts = collection.trace.counts() if collection.trace else {}
    expected = [EventKind.CALL] if follower.error else [EventKind.CALL, EventKind.SWITCH, EventKind.FAULT]
    if missing := [kind.name.lower() for kind in expected if kind not in counts]:
        raise PexError(f"No {missing[0]} events came. {' '.join(collection.warnings)}".strip())
    if follower.error:
        yield Finding("partly", f"Traced a command's calls. {follower.notice}")
    else:
        limit = "" if sees_kernel else " (those within system calls need sudo)"
        yield Finding("yes", f"Traced a command's calls, switches and faults{limit}: pex run CALLTRACE -- COMMAND")
