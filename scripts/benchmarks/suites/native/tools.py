"""The compiler, and the peers: running uftrace and callgrind, and reading what they leave."""

import re
import shutil
from collections import Counter
from pathlib import Path

from benchmarks.bench import Bench, BenchmarkError, Command, Outcome

PLAIN = "no profiler"
CALLTREE = "CALLTREE"
UFTRACE = "uftrace"
CALLGRIND = "callgrind"

UFTRACE_DATA = "uftrace.data"
CALLGRIND_DATA = "callgrind.out"
_PACKAGES = {"perf": "linux-perf", "xz": "xz-utils"}
_SECONDS = {"us": 1e-6, "ms": 1e-3, "s": 1.0}


def installed(name: str) -> Path:
    if not (path := shutil.which(name)):
        raise BenchmarkError(
            f"{name} is missing. Install it (Debian, Ubuntu: apt install {_PACKAGES.get(name, name)})."
        )
    return Path(path)


def compiled(bench: Bench, source: Path, *options: str) -> Path:
    program = bench.scratch / "".join([source.stem, *options])
    if not program.exists():
        bench.run([installed("gcc"), "-O2", "-g", *options, "-o", program, source])
    return program


def versions(bench: Bench) -> str:
    gcc = bench.run([installed("gcc"), "-dumpfullversion"]).output.strip()
    uftrace = bench.run([installed("uftrace"), "--version"]).output.split()[1].removeprefix("v")
    valgrind = bench.run([installed("valgrind"), "--version"]).output.strip().replace("-", " ", 1)
    return f"With gcc {gcc} at -O2, uftrace {uftrace} (`record -P .`) and {valgrind}."


def under_uftrace(bench: Bench, command: Command, *options: str) -> Outcome:
    """It opens no kernel events here: like pex, it records calls alone."""
    shutil.rmtree(bench.scratch / UFTRACE_DATA, ignore_errors=True)
    return bench.run([installed("uftrace"), "record", "-P", ".", "--no-event", "-d", UFTRACE_DATA, *options, *command])


def uftrace_functions(bench: Bench) -> dict[str, tuple[float, int]]:
    """Of the last run: each function's cumulative seconds and its calls."""
    report = bench.run([installed("uftrace"), "report", "-d", UFTRACE_DATA, "-f", "total,call"]).output
    rows = re.findall(r"^ *([\d.]+) +(us|ms|s) +(\d+) +(\S+)$", report, re.MULTILINE)
    return {name: (float(time) * _SECONDS[unit], int(calls)) for time, unit, calls, name in rows}


def under_callgrind(bench: Bench, command: Command, *options: str) -> Outcome:
    output = f"--callgrind-out-file={CALLGRIND_DATA}"
    return bench.run([installed("valgrind"), "--tool=callgrind", output, *options, *command])


def callgrind_instructions(bench: Bench, command: Command) -> dict[str, float]:
    """Runs the command. The figures are cumulative, and hold only for functions that are not recursive."""
    under_callgrind(bench, command, "--compress-strings=no", "--compress-pos=no")
    instructions, function = Counter[str](), ""
    for line in (bench.scratch / CALLGRIND_DATA).read_text().splitlines():
        if line.startswith("fn="):
            function = line.removeprefix("fn=")
        elif cost := re.fullmatch(r"\d+ (\d+)", line):
            instructions[function] += int(cost[1])
    return dict(instructions)
