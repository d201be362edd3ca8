"""The workloads, their environments, and ways to run one under each profiler."""

from collections.abc import Iterator
from dataclasses import dataclass

from benchmarks.bench import PROGRAMS, Bench, BenchmarkError, Command, Outcome
from benchmarks.environments import Environment, environment

WORKLOADS = ("richards", "raytrace", "docutils", "orders", "logs")

# The workloads call into pyperformance's files, and docutils is the release that it asks for.
REQUIREMENTS = ("pyperformance==1.14.0", "docutils==0.18.1", "yappi")


def environments(bench: Bench) -> Iterator[Environment]:
    for python in bench.pythons:
        yield environment(python, *REQUIREMENTS)


@dataclass(frozen=True)
class Workload:
    bench: Bench
    environment: Environment
    name: str

    def command(self, *options: str) -> Command:
        return [self.environment.python, PROGRAMS / "workload.py", self.name, *options]

    def run(self, *options: str) -> Outcome:
        return self.bench.run(self.command(*options))

    def under_pex(self, definition: str, *options: str) -> Outcome:
        return self.bench.collect(definition, self.command(*options), self._collection(definition))

    def under_cprofile(self, *options: str) -> Outcome:
        python, *arguments = self.command(*options)
        return self.bench.run([python, "-m", "cProfile", "-o", f"{self.name}.pstats", *arguments])

    def check_collection(self, definition: str, steps: int) -> None:
        """An agent that has switched itself off costs nothing, so make sure that the last run counted every step."""
        rows = self.bench.rows(self._collection(definition), "--type", "stats", "--flat", "--match", "time_step")
        counted = sum(row["calls"] for row in rows if row["procedure"] == "time_step")
        if counted != steps:
            raise BenchmarkError(f"{definition} counted {counted} of the {steps} steps of {self.name}.")

    def _collection(self, definition: str) -> str:
        return f"{self.name}-{definition}.pex"
