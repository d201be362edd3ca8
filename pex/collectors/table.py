"""The table of collectors. Everything else loops over it, and never asks which kind of data a session collects."""

from pex.collectors.calls.collector import CallCollector
from pex.collectors.events.collector import EventCollector
from pex.collectors.heap.collector import HeapCollector
from pex.collectors.interface import Collector
from pex.collectors.samples.collector import SampleCollector
from pex.collectors.speed import SpeedProbe
from pex.collectors.syscalls.collector import SyscallCollector
from pex.session.session import Session

COLLECTORS: tuple[type[Collector], ...] = (
    CallCollector,
    SampleCollector,
    SyscallCollector,
    EventCollector,
    HeapCollector,
    SpeedProbe,
)
"""In the order in which they are started and read. A later one may build on an earlier one's data."""


def collectors_of(session: Session) -> list[Collector]:
    return [kind(session) for kind in COLLECTORS if kind.wanted(session.definition)]
