"""How much sampling slows a Python job."""

from collections.abc import Iterator
from dataclasses import replace

from benchmarks.bench import Bench, Command
from benchmarks.costs import Costs, Race, race
from benchmarks.environments import environment
from benchmarks.lockstep import Contender
from benchmarks.page import Section, Target
from benchmarks.suites.profile.peers import JOB, PGM, sampled_by_pex
from benchmarks.suites.python.workloads import WORKLOADS, environments, race_workloads, workload

PY_SPY = "py-spy --nonblocking"
LIMIT = 1.03
TURNS = 40


def measure(bench: Bench) -> Iterator[Section]:
    """Each workload has processes of its own, as the sampler adapts to what it has seen."""
    for place in environments(bench):
        races: dict[str, Race] = {}
        for name in WORKLOADS:
            command = workload(place, name)
            samplers = sampled_by_pex(bench, JOB, command) | sampled_by_pex(bench, PGM, command)
            races |= race(bench, command, samplers, {name: 1}, TURNS)
        slowdown, name, kind = max((races[name].slowdown(kind), name, kind) for name in races for kind in (JOB, PGM))
        goal = f"Sampling at 1 ms slows each workload by at most {LIMIT - 1:.0%}"
        target = Target(place.title, goal, f"{slowdown:.3f} at worst ({name}, {kind})", slowdown.is_within(LIMIT))
        yield replace(Costs(bench, place.title, races).section("sampling", "At 1 ms.", {}), targets=[target])


def measure_py_spy(bench: Bench) -> Iterator[Section]:
    """It races apart from pex, whose processor it would take. It cannot be paused, as it makes up for lost samples."""
    py_spy = environment(bench.pythons[0], "py-spy")
    options = "--nonblocking", "--rate=1000", "--format=raw", "--output=py-spy.txt"
    record: Command = [py_spy.python.with_name("py-spy"), "record", *options, "--"]
    for place in environments(bench):
        # py-spy now and then fails after it has saved its profile.
        sampler = Contender(["sh", "-c", '"$@" || test -s py-spy.txt', "sh", *record, *workload(place, *WORKLOADS)])
        costs = race_workloads(bench, place, {PY_SPY: sampler}, TURNS)
        yield costs.section("sampling by py-spy", f"At 1 ms, with {py_spy.versions}.", {})
