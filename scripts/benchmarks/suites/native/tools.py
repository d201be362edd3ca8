"""The compiler, and the peers: running uftrace and callgrind, and reading what they leave."""

import re
import shutil
from collections import Counter
from pathlib import Path

from benchmarks.bench import Bench, BenchmarkError, Command

CALLTREE = "CALLTREE"
UFTRACE = "uftrace"
CALLGRIND = "callgrind"

UFTRACE_DATA = "uftrace.data"
CALLGRIND_DATA = "callgrind.out"
UNCOMPRESSED = ("--compress-strings=no", "--compress-pos=no")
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


def under_uftrace(bench: Bench, command: Command, *options: str) -> Command:
    """It opens no kernel events here: like pex, it records calls alone."""
    shutil.rmtree(bench.scratch / UFTRACE_DATA, ignore_errors=True)
    return [installed("uftrace"), "record", "-P", ".", "--no-event", "-d", UFTRACE_DATA, *options, *command]


def uftrace_seconds(bench: Bench) -> dict[str, float]:
    """Of the last run: each function's cumulative time."""
    report = bench.run([installed("uftrace"), "report", "-d", UFTRACE_DATA, "-f", "total"]).output
    rows = re.findall(r"^ *([\d.]+) +(us|ms|s) +(\S+)$", report, re.MULTILINE)
    return {name: float(time) * _SECONDS[unit] for time, unit, name in rows}


def under_callgrind(command: Command, *options: str) -> Command:
    return [installed("valgrind"), "--tool=callgrind", f"--callgrind-out-file={CALLGRIND_DATA}", *options, *command]


def callgrind_instructions(bench: Bench) -> dict[str, float]:
    """Of the last run, with UNCOMPRESSED. The figures are cumulative, and hold only for functions that do not recur."""
    instructions, function = Counter[str](), ""
    for line in (bench.scratch / CALLGRIND_DATA).read_text().splitlines():
        if line.startswith("fn="):
            function = line.removeprefix("fn=")
        elif cost := re.fullmatch(r"\d+ (\d+)", line):
            instructions[function] += int(cost[1])
    return dict(instructions)
