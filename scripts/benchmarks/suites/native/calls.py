"""The time that CALLTREE and its peers add to each native call."""

from collections.abc import Iterator

from benchmarks.bench import Bench
from benchmarks.lockstep import Contender
from benchmarks.page import Section
from benchmarks.suites.native import tools
from benchmarks.suites.native.shapes import race_shapes, shapes_command
from benchmarks.suites.native.tools import CALLGRIND, CALLTREE, UFTRACE


def measure(bench: Bench) -> Iterator[Section]:
    command = shapes_command(bench)
    peers = {
        UFTRACE: Contender(tools.under_uftrace(bench, command), fewer=12),
        CALLGRIND: Contender(tools.under_callgrind(command), fewer=100),
    }
    costs = race_shapes(bench, CALLTREE, peers, calls_in_step=500_000)
    yield costs.section("calls", tools.versions(bench), {(CALLTREE, UFTRACE): 0.08})
