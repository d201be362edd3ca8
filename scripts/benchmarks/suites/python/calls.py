"""The time that CALLTREE and its peers add to a Python program."""

from collections.abc import Iterator

from benchmarks.bench import Bench
from benchmarks.environments import environment
from benchmarks.page import Section
from benchmarks.suites.python.workloads import REQUIREMENTS, beside, counted_by_pex, environments, race_workloads

CALLTREE, BUILTINS, CPROFILE = "CALLTREE", "CALLTREE with builtins", "cProfile"


def measure(bench: Bench) -> Iterator[Section]:
    for python in bench.pythons:
        place = environment(python, *REQUIREMENTS)
        profilers = counted_by_pex(bench, place, CALLTREE, CALLTREE) | {CPROFILE: beside(place, "cprofile")}
        limits = {(CALLTREE, CPROFILE): 0.08 if python.version < (3, 12) else 0.1}
        yield race_workloads(bench, place, profilers).section("calls", f"With {place.versions}.", limits)


def measure_others(bench: Bench) -> Iterator[Section]:
    definition = bench.definition("builtins", type="*STATS", dtaorg="*HIER", builtins=True)
    for place in environments(bench):
        profilers = counted_by_pex(bench, place, BUILTINS, definition) | {
            CPROFILE: beside(place, "cprofile"),
            "cProfile, builtins=False": beside(place, "cprofile-no-builtins"),
            "yappi, CPU clock": beside(place, "yappi"),
        }
        costs = race_workloads(bench, place, profilers, turns=6)
        yield costs.section("builtins, and other peers", f"With {place.versions}.", {(BUILTINS, CPROFILE): 1})
