"""Whether pex and perf give the same shares to the executables and libraries of real programs."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from benchmarks.bench import Bench, Command
from benchmarks.measure import interleave
from benchmarks.page import Section, Target
from benchmarks.suites.native.tools import installed
from benchmarks.suites.profile import peers
from benchmarks.suites.profile.peers import JOB

LIMIT_POINTS = 3
TOP = 3
QUERY = """
create table t as with recursive n(i) as (select 1 union all select i + 1 from n where i < {rows})
select i, printf('%x', i * 2654435761 % 1000003) as name from n;
create index by_name on t(name);
select count(*) from (select name, group_concat(i) from t group by name);
"""


def measure(bench: Bench) -> Iterator[Section]:
    numbers = bench.scratch / "numbers.txt"
    numbers.write_text("".join(f"{n * 2654435761 % 1000003}\n" for n in range(round(400_000 * bench.seconds))))
    commands: dict[str, Command] = {
        "sqlite3": [installed("sqlite3"), ":memory:", QUERY.format(rows=round(800_000 * bench.seconds))],
        "xz": [installed("xz"), "--keep", "--force", "--threads=1", numbers],
    }
    rows, errors = [], {}
    for name, command in commands.items():
        ours, theirs = _race(bench, name, command)
        for program, _ in theirs.most_common(TOP):
            share, their_share = (100 * samples[program] / samples.total() for samples in (ours, theirs))
            rows.append([f"{name}: {program}", f"{share:.1f}%", f"{their_share:.1f}%"])
            errors[rows[-1][0]] = abs(share - their_share)
    worst = max(errors, key=errors.__getitem__)
    target = Target(
        "sqlite3 and xz",
        f"The top modules' shares agree with `perf report` within {LIMIT_POINTS} points",
        f"{errors[worst]:.1f} points at worst ({worst})",
        errors[worst] <= LIMIT_POINTS,
    )
    method = f"Shares of the samples of all rounds. With {peers.perf_version(bench)}."
    yield Section("Real programs, beside perf", method, ["executable or library", "pex", "perf"], rows, [target])


def _race(bench: Bench, name: str, command: Command) -> list[Counter[str]]:
    def by_pex() -> Counter[str]:
        bench.collect(peers.definition(bench, JOB), command, "agreement.pex")
        rows = bench.rows("agreement.pex", "--by", "program")
        return Counter({Path(row["program"] or "").name: row["samples"] for row in rows})

    def by_perf() -> Counter[str]:
        bench.run(peers.under_perf(command))
        return peers.perf_programs(bench)

    runs = interleave(f"{name}, sampled", {"pex": by_pex, "perf": by_perf}, bench.rounds)
    return [sum(rounds, Counter[str]()) for rounds in runs.values()]
