"""The time that tracing adds to each native call, and the bytes that it takes, beside uftrace."""

from collections.abc import Iterator
from dataclasses import replace

from benchmarks.bench import Bench
from benchmarks.lockstep import Contender
from benchmarks.page import Section, Target
from benchmarks.suites.native import tools
from benchmarks.suites.native.shapes import race_shapes, shapes_command
from benchmarks.suites.native.tools import UFTRACE

CALLTRACE, COLLECTION = "CALLTRACE", "CALLTRACE.pex"
MOST_BYTES = 12


def measure(bench: Bench) -> Iterator[Section]:
    uftrace = Contender(tools.under_uftrace(bench, shapes_command(bench)), fewer=2)
    costs = race_shapes(bench, CALLTRACE, {UFTRACE: uftrace}, calls_in_step=80_000)
    section = costs.section("tracing calls", tools.versions(bench), {(CALLTRACE, UFTRACE): 0.5})
    events = 2 * sum(row["calls"] for row in bench.rows(COLLECTION, "--type", "stats", "--flat"))
    size = (bench.scratch / COLLECTION).stat().st_size / events
    target = Target("C", f"A call event takes at most {MOST_BYTES} bytes on disk", f"{size:.1f}", size <= MOST_BYTES)
    yield replace(section, targets=[*section.targets, target])
