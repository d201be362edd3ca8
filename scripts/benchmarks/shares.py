"""The share of the time that profilers give to each shape of call, beside its share in a plain run in lockstep."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from benchmarks.bench import PLAIN, Bench, BenchmarkError, Command, progress
from benchmarks.costs import under_pex
from benchmarks.lockstep import Contender, Job, started
from benchmarks.page import Section, Target

Times = Mapping[str, float]
"""Cumulative, by function, in any one unit."""

LOOP, STEADY = "plain_loop", "steady_alone"
MIXED = ("beside_long", "sometimes_long", "sleeping")
"""Each repeat of these calls a function SHAPE_steady once. STEADY makes the same calls and no others."""
DEFINITIONS = ("CALLTREE", "MYSTATS")
LIMIT_POINTS = 5
TURNS, STEP_SECONDS, TRIAL_REPEATS = 25, 0.004, 2000


def shares(
    bench: Bench,
    subject: str,
    command: Command,
    shapes: Sequence[str],
    peers: Mapping[str, tuple[Contender, Callable[[], Times]]],
    note: str,
) -> Section:
    """A peer comes with a function that reads its result."""
    progress(f"{subject}, truth")
    reported: dict[str, Times] = {}

    def read(definition: str, installation: Bench, collection: str, _: Job) -> None:
        rows = installation.rows(collection, "--flat")
        reported[definition + installation.label] = {row["procedure"]: row["cum_cpu_us"] or 0 for row in rows}

    contenders = {PLAIN: Contender(command)}
    for definition in DEFINITIONS:
        contenders |= under_pex(bench, definition, definition, command, partial(read, definition))
    with started(bench, contenders | {name: contender for name, (contender, _) in peers.items()}) as jobs:
        true = _take_turns(jobs, [LOOP, *shapes, *MIXED], max(1, round(TURNS * bench.seconds)))
    reported |= {name: result() for name, (_, result) in peers.items()}

    truth = _shares(PLAIN, true, shapes)
    errors = {
        name: {row: share - truth[row] for row, share in _shares(name, times, shapes).items()}
        for name, times in reported.items()
    }
    rows = [[row, f"{truth[row]:.1f}%", *(f"{each[row]:+.1f}" for each in errors.values())] for row in truth]
    rows.append(["worst", "", *(f"{max(map(abs, each.values())):.1f}" for each in errors.values())])
    points, row, definition = max((abs(errors[name][row]), row, name) for name in DEFINITIONS for row in truth)
    goal = f"In a single run, every CPU share is within {LIMIT_POINTS} points of the true one"
    target = Target(subject, goal, f"{points:.1f} points at worst ({row}, {definition})", points <= LIMIT_POINTS)
    method = (
        "Each shape of call takes turns with a plain loop. The table has its share of the CPU time of the two with no "
        "profiler, and the error in points of one run of each profiler, all in lockstep. A row with `steady` has the "
        f"share of a callee within its caller. {note}"
    )
    return Section(f"{subject}: truth", method, ["calls", PLAIN, *errors], rows, [target])


def _take_turns(jobs: Mapping[str, Job], shapes: Sequence[str], turns: int) -> Times:
    """Returns the plain job's CPU times."""
    plain, true = jobs[PLAIN], defaultdict[str, float](float)
    repeats = {
        shape: round(STEP_SECONDS / min(plain.step(shape, TRIAL_REPEATS).cpu for _ in range(3))) for shape in shapes
    }
    for _ in range(turns):
        for shape, count in repeats.items():
            true[shape] += plain.step(shape, count).cpu * count
            if shape in MIXED:
                true[f"{shape}_steady"] += plain.step(STEADY, count).cpu * count
            for job in jobs.values():
                if job is not plain:
                    job.step(shape, count)
    return true


def _shares(contender: str, times: Times, shapes: Sequence[str]) -> dict[str, float]:
    try:
        beside_loop = {shape: 100 * times[shape] / (times[shape] + times[LOOP]) for shape in (*shapes, *MIXED)}
        return beside_loop | {
            f"{shape}, steady": 100 * times[f"{shape}_steady"] / times[shape] if times[shape] else 0 for shape in MIXED
        }
    except KeyError as error:
        raise BenchmarkError(f"{contender} has no row for {error}.") from error
