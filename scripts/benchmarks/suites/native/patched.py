"""The share of functions that can be patched, in programs that were built with no thought of pex."""

import re
from collections.abc import Iterator
from pathlib import Path

from benchmarks.bench import PEX, Bench, BenchmarkError, Command, progress
from benchmarks.page import Section, Target
from benchmarks.suites.native import tools
from benchmarks.suites.native.tools import CALLTREE

LIMIT_PERCENT = 95
PROGRAMS = {
    "sqlite3": [":memory:", "select 1"],
    "xz": ["--version"],
    "git": ["--version"],
    "lua5.4": ["-e", "print(1)"],
}
INTERPRETER = "INTERPRETER"


def measure(bench: Bench) -> Iterator[Section]:
    bench.run([PEX, "define", INTERPRETER, "--dtaorg", "hier", "--pgm", "python*", "--pgm", "libpython*", "--replace"])
    subjects: dict[str, tuple[str, Command]] = {
        name: (CALLTREE, [tools.installed(name), *arguments]) for name, arguments in PROGRAMS.items()
    }
    python = bench.pythons[0]
    subjects[f"CPython {python.name}"] = INTERPRETER, [python.path, "-I", "-S", "-c", "pass"]
    rows, shares = [], {}
    for name, (definition, command) in subjects.items():
        progress(f"patched functions, {name}")
        bench.collect(definition, command, "patched.pex")
        objects = bench.run([PEX, "report", "patched.pex", "--format", "json"]).json()["collection"]["objects"]
        patched, skipped = (sum(each[count] for each in objects) for count in ("patchable", "skipped"))
        if not patched:
            raise BenchmarkError(f"No function of {name} was patched.")
        shares[name] = 100 * patched / (patched + skipped)
        programs = [each["program"] for each in objects]
        by_uftrace = _by_uftrace(bench, command, programs)
        figures = f"{patched + skipped:,}", f"{patched:,}", f"{shares[name]:.2f}%", by_uftrace
        rows.append([name, ", ".join(programs), *figures])
    if not bench.rows("patched.pex", "--match", "init_interp_main"):
        raise BenchmarkError(f"{python.path} is stripped. Name a Python that has symbols first, with --python.")
    worst = min(shares, key=lambda name: shares[name])
    target = Target(
        "Programs of others",
        f"At least {LIMIT_PERCENT}% of the functions are patched",
        f"{shares[worst]:.2f}% at worst ({worst})",
        shares[worst] >= LIMIT_PERCENT,
    )
    method = (
        "The functions that pex finds in each program and its own libraries, by their symbols or their unwind "
        "tables, and how many of them it patches. uftrace is given the same objects, and finds functions only by "
        "their symbols. callgrind patches nothing: it runs a translation of the program."
    )
    columns = ["program", "objects", "functions", "patched", "share", "patched by uftrace"]
    yield Section("Functions patched", method, columns, rows, [target])


def _by_uftrace(bench: Bench, command: Command, programs: list[str]) -> str:
    """It tells the number only in its log."""
    log = bench.scratch / "uftrace.log"
    log.unlink(missing_ok=True)
    libraries = [option for name in programs if name != Path(command[0]).name for option in ("-P", f".@{name}")]
    try:
        options = "--force", "--debug-domain=dynamic:1", f"--logfile={log}"
        bench.run(tools.under_uftrace(bench, command, *libraries, *options))
    except BenchmarkError as error:
        progress(str(error))
        return "failed"
    return f"{sum(map(int, re.findall(r'patched: +([0-9]+)', log.read_text(errors='replace')))):,}"
