"""The Python workloads, their environments, and races on them."""

from collections.abc import Iterator, Mapping

from benchmarks.bench import PROGRAMS, Bench, BenchmarkError, Command
from benchmarks.costs import Costs, race, under_pex
from benchmarks.environments import Environment, environment
from benchmarks.lockstep import Contender, Job

WORKLOADS = ("richards", "raytrace", "docutils", "orders", "logs")
TURNS = 21

# The workloads call into pyperformance's files, and docutils is the release that it asks for.
REQUIREMENTS = ("pyperformance==1.14.0", "docutils==0.18.1", "yappi")


def environments(bench: Bench, *peers: str) -> Iterator[Environment]:
    for python in bench.pythons:
        yield environment(python, *REQUIREMENTS, *peers)


def workload(place: Environment, *arguments: str) -> Command:
    return [place.python, PROGRAMS / "workload.py", *arguments]


def beside(place: Environment, peer: str) -> Contender:
    return Contender(workload(place, *WORKLOADS, f"--peer={peer}"))


def counted_by_pex(bench: Bench, place: Environment, name: str, definition: str) -> dict[str, Contender]:
    return under_pex(bench, name, definition, workload(place, *WORKLOADS), _check_steps)


def race_workloads(bench: Bench, place: Environment, profilers: Mapping[str, Contender], turns: int = TURNS) -> Costs:
    races = race(bench, workload(place, *WORKLOADS), profilers, dict.fromkeys(WORKLOADS, 1), turns)
    return Costs(bench, place.title, races)


def check_calls(bench: Bench, collection: str, procedure: str, calls: int) -> None:
    """An agent that has switched itself off costs nothing."""
    rows = bench.rows(collection, "--type", "stats", "--flat", "--match", procedure)
    if (counted := sum(row["calls"] for row in rows if row["procedure"] == procedure)) != calls:
        raise BenchmarkError(f"{collection} has {counted} of the {calls} calls of {procedure}.")


def _check_steps(bench: Bench, collection: str, job: Job) -> None:
    check_calls(bench, collection, "time_step", job.steps)
