"""The ways in which pex and memray measure the heap."""

from dataclasses import replace
from pathlib import Path

from benchmarks.bench import Bench, BenchmarkError, Command
from benchmarks.costs import Costs, under_pex
from benchmarks.lockstep import Contender, Job
from benchmarks.page import Section, Target

MEMORY, SAMPLED, MEMRAY = "MEMORY", "sampled", "memray"
MEMRAY_DATA = "memray.bin"
INTERVAL = 512_000
SAMPLED_LIMIT = 1.03
MARGINS = 3  # About six standard deviations.
SAMPLED_NOTE = f"`{SAMPLED}` is a *PROFILE with `heap = {INTERVAL}`, which also samples the CPU every 10 ms."


def sampled_definition(bench: Bench) -> str:
    return bench.definition(SAMPLED, type="*PROFILE", interval=10, heap=INTERVAL)


def measured_by_pex(bench: Bench, command: Command) -> dict[str, Contender]:
    sampled = under_pex(bench, SAMPLED, sampled_definition(bench), command, check_allocations)
    running = {name: replace(each, pause_profiler=False) for name, each in sampled.items()}  # The sampler is a cost.
    return under_pex(bench, MEMORY, MEMORY, command, check_allocations) | running


def under_memray(python: str | Path, *arguments: str | Path) -> Command:
    options = "--trace-python-allocators", "--quiet", "--force", "--output", MEMRAY_DATA
    return [python, "-m", MEMRAY, "run", *options, *arguments]


def check_allocations(bench: Bench, collection: str, job: Job) -> None:
    """A sampled count is an estimate, which may be below the truth."""
    rows = bench.rows(collection, "--type", "heap")
    if sum(row["allocations"] + MARGINS * (row.get("allocations_margin") or 0) for row in rows) < job.repeats.total():
        raise BenchmarkError(f"{collection} has fewer allocations than the work made.")


def with_sampling_target(section: Section, costs: Costs) -> Section:
    slowdown, work = max((each.slowdown(SAMPLED), work) for work, each in costs.races.items())
    goal = f"Sampling the heap slows each workload by at most {SAMPLED_LIMIT - 1:.0%}"
    target = Target(costs.subject, goal, f"{slowdown:.3f} at worst ({work})", slowdown.is_within(SAMPLED_LIMIT))
    return replace(section, targets=[*section.targets, target])
