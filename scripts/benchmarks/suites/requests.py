"""SERVICE on a Django application: its share of the throughput, and whether its latencies are true."""

import json
from collections.abc import Iterator

from benchmarks.bench import PLAIN, PROGRAMS, Bench, BenchmarkError, Command
from benchmarks.costs import Figure, Race, race, under_pex
from benchmarks.environments import environment
from benchmarks.lockstep import Contender, Job
from benchmarks.page import Section, Target

REQUIREMENTS = ("django", "pyinstrument")
PEERS = {"cProfile": "cprofile", "pyinstrument": "pyinstrument"}
REPEATS, TURNS = {"page": 10, "api": 10}, 60
MOST_SHARE, MOST_ERROR = 15, 5


def measure_cost(bench: Bench) -> Iterator[Section]:
    for python in bench.pythons:
        place = environment(python, *REQUIREMENTS)
        command: Command = [place.python, PROGRAMS / "bookshop.py"]
        profilers = under_pex(bench, "SERVICE", "SERVICE", command, _check_requests)
        profilers |= {name: Contender([*command, peer]) for name, peer in PEERS.items()}
        races = race(bench, command, profilers, REPEATS, TURNS)
        shares = {work: {name: _share(each, name) for name in profilers} for work, each in races.items()}
        mean = Figure.mean([each["SERVICE"] for each in shares.values()])
        goal = f"SERVICE takes at most {MOST_SHARE}% of a Django application's throughput"
        yield Section(
            f"{place.title}: a Django application's throughput",
            f"In lockstep, by {bench.clock} time. A column has the percentage of requests a second that is lost. The "
            f"server and its database are in one process, which never waits. With {place.versions}.",
            ["request", *profilers],
            [[work, *(f"{share:.1f}" for share in each.values())] for work, each in shares.items()],
            [Target(place.title, goal, f"{mean:.1f}%", mean.is_within(MOST_SHARE))],
        )


def measure_latency(bench: Bench) -> Iterator[Section]:
    for python in bench.pythons:
        place = environment(python, *REQUIREMENTS)
        output = bench.collect("SERVICE", [place.python, PROGRAMS / "bookshop.py", "--timed"], "timed.pex").output
        ours = {row["request"]: row for row in bench.rows("timed.pex", "--type", "requests")}
        rows, worst = [], 0.0
        for prefix, seconds in json.loads(output.partition("\n")[0]).items():
            name, own = f"GET {prefix}/{{id}}", sorted(each * 1e6 for each in seconds)
            truth = {"p50_us": own[len(own) // 2], "p99_us": own[len(own) * 99 // 100], "max_us": own[-1]}
            errors = {column: 100 * (ours[name][column] / value - 1) for column, value in truth.items()}
            rows.append([name, *(f"{truth[column]:,.0f} µs, {error:+.1f}%" for column, error in errors.items())])
            worst = max(worst, *map(abs, errors.values()))
        goal = f"request latencies are within {MOST_ERROR}% of a middleware's own"
        yield Section(
            f"{place.title}: request latencies",
            "What the outermost middleware measured, and how far `--type requests` is from that in the same run.",
            ["request", "p50", "p99", "max"],
            rows,
            [Target(place.title, goal, f"{worst:.1f}% at worst", worst <= MOST_ERROR)],
        )


def _share(times: Race, name: str) -> Figure:
    pairs = zip(times.times[PLAIN], times.times[name], strict=True)
    return Figure.median([100 * (1 - plain / profiled) for plain, profiled in pairs])


def _check_requests(bench: Bench, collection: str, job: Job) -> None:
    counted = sum(row["calls"] for row in bench.rows(collection, "--type", "requests"))
    if counted != job.repeats.total():
        raise BenchmarkError(f"{collection} has {counted} of the {job.repeats.total()} requests.")


PARTS = {"cost": measure_cost, "latency": measure_latency}
