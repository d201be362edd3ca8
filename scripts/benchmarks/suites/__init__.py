"""The table of suites. A suite names its parts, and a part is a function that measures and yields sections."""

from collections.abc import Callable, Iterator, Mapping

from benchmarks.bench import Bench
from benchmarks.page import Section
from benchmarks.suites import attach, gate, jobs, memory, native, profile, python, real, records, requests, trace, view

Part = Callable[[Bench], Iterator[Section]]

SUITES: dict[str, Mapping[str, Part]] = {
    "python": python.PARTS,
    "attach": attach.PARTS,
    "native": native.PARTS,
    "real": real.PARTS,
    "jobs": jobs.PARTS,
    "profile": profile.PARTS,
    "trace": trace.PARTS,
    "memory": memory.PARTS,
    "requests": requests.PARTS,
    "view": view.PARTS,
    "records": records.PARTS,
    "gate": gate.PARTS,
    "gate-others": gate.OTHER_PARTS,
}

IN_LOCKSTEP = (
    *("python/calls", "python/builtins", "python/truth", "native/calls", "native/truth"),
    *("profile/python", "profile/native", "profile/svc", "trace/python", "trace/native", "requests/cost"),
    *("memory/python", "memory/native"),
)
"""The parts that can measure other installations of pex beside this one."""
