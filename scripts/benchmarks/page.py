"""Results, and how they are printed as Markdown."""

import os
import platform
import re
import time
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import psutil
from tabulate import tabulate

from benchmarks.bench import ROOT, Bench, BenchmarkError, run

VERDICTS = {True: "met", False: "**missed**", None: "not judged"}


@dataclass(frozen=True)
class Target:
    subject: str
    goal: str
    measured: str
    met: bool | None


@dataclass(frozen=True)
class Section:
    title: str
    method: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    targets: Sequence[Target]


def print_heading(bench: Bench) -> None:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    memory = psutil.virtual_memory().total / 2**30
    _print(
        "# Benchmark",
        f"- pex {version('pexplore')}{_commit()} on Python {platform.python_version()}, {time.strftime('%Y-%m-%d')}\n"
        f"- {model[1] if model else platform.machine()}, {os.cpu_count()} cores, {memory:.0f} GiB\n"
        f"- Linux {platform.release()}, {' '.join(platform.libc_ver())}\n"
        f"- Rounds of a whole command: {bench.rounds}. Load average at the start: {os.getloadavg()[0]:.2f}",
    )


def print_section(section: Section) -> None:
    alignment = ["left"] + ["right"] * (len(section.columns) - 1)
    _print(f"## {section.title}", section.method, _table(section.columns, section.rows, alignment))


def print_targets(targets: Sequence[Target]) -> None:
    rows = [(target.subject, target.goal, target.measured, VERDICTS[target.met]) for target in targets]
    _print("## Targets", _table(["on", "target", "measured", "verdict"], rows, ["left"] * 4))


def _table(columns: Sequence[str], rows: Sequence[Sequence[str]], alignment: Sequence[str]) -> str:
    return tabulate(rows, columns, tablefmt="pipe", disable_numparse=True, colalign=alignment)


def _commit() -> str:
    try:
        return f" ({run(['git', 'describe', '--always', '--dirty'], ROOT).output.strip()})"
    except BenchmarkError:
        return ""


def _print(*paragraphs: str) -> None:
    print(*paragraphs, sep="\n\n", end="\n\n", flush=True)
