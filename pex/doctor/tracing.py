"""A probe of the events that a trace has from the kernel."""

import sys
from collections.abc import Iterator

from pex.abi.store import StoreRemark
from pex.collectors.events.config import JOBS
from pex.definition.toml import from_toml
from pex.doctor.finding import Finding
from pex.doctor.trial import trial
from pex.library import Library
from pex.model.errors import PexError
from pex.model.events.kinds import EventKind
from pex.recorder.store import read_store
from pex.session.session import Request

_DEFINITION = from_toml(
    'type = "*TRACE"\ntrctype = ["*CALLRTN", "*TASKSWT"]\nfaultevt = "*ALL"\nmaxstg = 20000',
    origin="pex doctor",
    default_name="PROBE",
)


def tracing(_library: Library) -> Iterator[Finding]:
    command = [sys.executable, "-I", "-S", "-c", "import time; time.sleep(0.01)"]
    with trial(Request(command), _DEFINITION) as running:
        running.run()
        collection = running.finish()
        store = running.session.memory / JOBS
        has_kernel = store.exists()
        sees_kernel = has_kernel and StoreRemark.SEES_KERNEL in read_store(store).remarks
    counts = collection.trace.counts() if collection.trace else {}
    expected = [EventKind.CALL, EventKind.SWITCH, EventKind.FAULT] if has_kernel else [EventKind.CALL]
    if missing := [kind.name.lower() for kind in expected if kind not in counts]:
        raise PexError(f"No {missing[0]} events came. {' '.join(collection.warnings)}".strip())
    if not has_kernel:
        yield Finding("partly", f"Traced a command's calls. {running.notice}")
    else:
        limit = "" if sees_kernel else " (those within system calls need sudo)"
        yield Finding("yes", f"Traced a command's calls, switches and faults{limit}: pex run CALLTRACE -- COMMAND")
