"""The time and memory that a large dump takes."""

import sys
from collections.abc import Iterator
from functools import partial

from benchmarks.bench import PEX, PROGRAMS, Bench, BenchmarkError, Command
from benchmarks.environments import environment, identify
from benchmarks.measure import interleave
from benchmarks.page import Section, Target
from benchmarks.suites.records import dumps

SIZE, MOST_MB = 500_000_000, 150
DUMP = "large.smf"
MQ_SIZES = (436, 2732, 2732, 5524, 992, 2592)
CASES = (
    ("records of 2.5 kB", MQ_SIZES, "RDW"),
    ("records of 2.5 kB", MQ_SIZES, "BDW"),
    ("records of 300 B", (200, 400), "RDW"),
)


def measure(bench: Bench) -> Iterator[Section]:
    peer = environment(identify(sys.executable), "adapya-base")
    rows, targets = [], []
    for title, sizes, framing in CASES:
        dumps.write_dump(bench.scratch / DUMP, dumps.of_sizes(*sizes), SIZE, blocked=framing == "BDW")
        commands: dict[str, Command] = {
            "pex": [PEX, "records", DUMP, "--format", "json"],
            "adapya": [peer.python, PROGRAMS / "walk_dump.py", DUMP, framing],
        }
        counts = [[row["type"], row["subtype"], row["count"]] for row in bench.run(commands["pex"]).json()["rows"]]
        if counts != sorted(bench.run(commands["adapya"]).json()):
            raise BenchmarkError("pex and adapya-base count the records differently.")
        case = f"{title}, {framing}s"
        (ours, memory), (theirs, _) = _race(bench, case, commands)
        rows.append(
            [case, f"{sum(row[2] for row in counts):,}", f"{ours:.2f} s", f"{theirs:.2f} s", f"{memory:.0f} MB"]
        )
        targets += [
            Target(
                case,
                "`pex records` is at least as fast as adapya-base",
                f"{ours / theirs:.2f} of its time",
                ours <= theirs,
            ),
            Target(case, f"`pex records` takes under {MOST_MB} MB", f"{memory:.0f} MB", memory < MOST_MB),
        ]
    (bench.scratch / DUMP).unlink()
    method = (
        f"The least elapsed time of the whole command on a cached, made-up dump of {SIZE // 10**6} MB with spanned "
        f"records. Both count by type and subtype, and their counts agree. {peer.versions}."
    )
    yield Section(
        "Walking an SMF dump", method, ["dump", "records", "pex", "adapya-base", "pex's memory"], rows, targets
    )


def measure_import(bench: Bench) -> Iterator[Section]:
    dumps.write_dump(bench.scratch / DUMP, dumps.step_totals(), SIZE, blocked=False)
    commands: dict[str, Command] = {
        "pex import": [PEX, "import", DUMP, "--output", "steps.pex", "--replace"],
        "pex report": [PEX, "report", "steps.pex"],
    }
    uses = _race(bench, "importing", commands)
    steps = bench.rows("steps.pex", "--by", "system")[0]["cum_calls"]
    (bench.scratch / DUMP).unlink()
    rows = [
        [f"`{name}`", f"{seconds:.1f} s", f"{memory:.0f} MB"]
        for name, (seconds, memory) in zip(commands, uses, strict=True)
    ]
    method = f"A made-up dump of {SIZE // 10**6} MB that holds nothing but the totals of {steps:,} steps."
    yield Section("Importing an SMF dump", method, ["command", "time", "memory"], rows, [])


def _race(bench: Bench, what: str, commands: dict[str, Command]) -> list[tuple[float, float]]:
    """Each command's least seconds and most megabytes."""
    usage: Command = [sys.executable, PROGRAMS / "usage.py"]
    contenders = {name: partial(bench.run, [*usage, *command]) for name, command in commands.items()}
    runs = ([run.json() for run in found] for found in interleave(what, contenders, bench.rounds).values())
    return [(min(use["seconds"] for use in uses), max(use["megabytes"] for use in uses)) for uses in runs]
