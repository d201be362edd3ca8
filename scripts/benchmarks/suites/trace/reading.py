"""The time and memory of reports on long traces, beside `uftrace report`."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from benchmarks.bench import PEX, PROGRAMS, Bench, Command
from benchmarks.measure import interleave
from benchmarks.page import Section, Target
from benchmarks.suites.native import tools

FEW, MANY = 1_000_000, 10_000_000
EVENTS_IN_ROUND = 4
MOST_MB, MOST_GROWTH, AT_ONCE_S = 500, 12, 1.0
STATS, HEAP, SEARCH, HEAD, UFTRACE = "--type stats", "--type heap", "--event exception", "| head", "uftrace report"


@dataclass(frozen=True)
class Use:
    seconds: float
    megabytes: float


def measure(bench: Bench) -> Iterator[Section]:
    few, many = _race(bench, FEW), _race(bench, MANY)
    rows = [
        [
            f"`{name}`".replace("|", "\\|"),
            f"{few[name].seconds:.2f} s",
            f"{use.seconds:.2f} s",
            f"{use.megabytes:.0f} MB",
        ]
        for name, use in many.items()
    ]
    summaries = (STATS, HEAP)
    ratios = ", ".join(f"{many[name].seconds / many[UFTRACE].seconds:.2f} for `{name}`" for name in summaries)
    memory = max(many[name].megabytes for name in summaries)
    growth = max(many[name].seconds / few[name].seconds for name in (*summaries, SEARCH))
    is_quick = all(many[name].seconds <= many[UFTRACE].seconds for name in summaries)
    on = f"{MANY:,} events"
    targets = [
        Target(on, f"A summary takes no longer than `{UFTRACE}`", ratios, is_quick),
        Target(on, f"A summary takes under {MOST_MB} MB", f"{memory:.0f} MB", memory < MOST_MB),
        Target(on, "Ten times the events take about ten times as long", f"{growth:.1f} times", growth <= MOST_GROWTH),
        Target(on, "The listing begins at once", f"{many[HEAD].seconds:.2f} s", many[HEAD].seconds < AT_ONCE_S),
    ]
    method = (
        f"The least elapsed time of the whole command, and its peak memory. `{HEAP}` reads a trace of allocations and "
        f"the others one of calls. `{SEARCH}` goes through every event and finds none. {tools.versions(bench)}"
    )
    yield Section("Reports on long traces", method, ["report", f"{FEW:,}", f"{MANY:,}", "memory"], rows, targets)


def _race(bench: Bench, events: int) -> dict[str, Use]:
    command: Command = [tools.compiled(bench, Path(__file__).with_name("events.c")), str(events // EVENTS_IN_ROUND)]
    (bench.scratch / "heap.toml").write_text('type = "*TRACE"\ntrctype = "*HEAP"\n')
    bench.collect("CALLTRACE", [*command, "calls"], "calls.pex")
    bench.collect("heap.toml", [*command, "heap"], "heap.pex")
    for collection in ("calls.pex", "heap.pex"):
        bench.rows(collection, "--type", "task")
    bench.run(tools.under_uftrace(bench, [*command, "calls"]))
    reports: dict[str, Command] = {
        STATS: [PEX, "report", "calls.pex", *STATS.split()],
        HEAP: [PEX, "report", "heap.pex", *HEAP.split()],
        SEARCH: [PEX, "report", "calls.pex", "--type", "trace", *SEARCH.split()],
        HEAD: ["sh", "-c", '"$0" report calls.pex --type trace --format csv | head', PEX],
        UFTRACE: [tools.installed("uftrace"), "report", "-d", tools.UFTRACE_DATA],
    }
    contenders = {name: partial(_use, bench, report) for name, report in reports.items()}
    runs = interleave(f"reading {events:,} events", contenders, bench.rounds)
    return {name: min(uses, key=lambda use: use.seconds) for name, uses in runs.items()}


def _use(bench: Bench, command: Command) -> Use:
    return Use(**bench.run([bench.pythons[0].path, PROGRAMS / "usage.py", *command]).json())
