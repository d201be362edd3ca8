"""How much sampling slows a native job, and the size of what it leaves, beside perf."""

from collections.abc import Iterator
from dataclasses import replace

from benchmarks.bench import Bench
from benchmarks.costs import Costs, Figure, race
from benchmarks.lockstep import Contender
from benchmarks.page import Section, Target
from benchmarks.suites.native.shapes import shapes_command
from benchmarks.suites.profile import peers
from benchmarks.suites.profile.peers import JOB

PERF = "perf record --call-graph dwarf"
WORKS = ("depth_1", "depth_40", "depth_400")
SIZE_LIMIT = 0.05


def measure(bench: Bench) -> Iterator[Section]:
    command = shapes_command(bench)
    samplers = peers.sampled_by_pex(bench, JOB, command)
    samplers[PERF] = Contender(peers.under_perf(command, "--call-graph", "dwarf"))
    races = race(bench, command, samplers, dict.fromkeys(WORKS, 1), turns=60)
    ours, theirs = (Figure.mean([each.slowdown(name) for each in races.values()]) for name in (JOB, PERF))
    size, their_size = ((bench.scratch / name).stat().st_size for name in (f"{JOB}.pex", peers.PERF_DATA))
    goal = f"Sampling slows a job by no more than `{PERF}`"
    small = "The collection is at most a twentieth of perf's file"
    targets = [
        Target("C", goal, f"{ours:.3f} against {theirs:.3f}", ours.is_within(theirs.value)),
        Target("C", small, f"1/{their_size / size:.0f}", size / their_size <= SIZE_LIMIT),
    ]
    note = f"A program computes at the end of a chain of calls, sampled at 1 ms. With {peers.perf_version(bench)}."
    yield replace(Costs(bench, "C", races).section("sampling", note, {}), targets=targets)
