"""CPU time and memory of reports at the usual size and at ten times that, and of refusing what is past a limit."""

import multiprocessing
import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import chdir
from pathlib import Path

from pex.model.collection import Collection
from pex.records.writer import write_collection
from trials import large_inputs
from trials.processes import Failure, import_pex, start_pex

_TREES = ["report IN", "report IN --flat", "report IN --tree --format csv", "view IN --no-open --output OUT --replace"]
REPORTS = {
    large_inputs.paths: (
        20_000,
        [*_TREES, "report IN --type callers", "compare IN IN", "merge IN IN -o OUT --replace"],
    ),
    large_inputs.levels: (1000, _TREES),
    large_inputs.jobs: (1000, ["report IN", "report IN --type task"]),
    large_inputs.stacks: (10_000, [*_TREES, "report IN --by statement"]),
    large_inputs.events: (100_000, ["report IN", "report IN --type heap", "report IN --type io", _TREES[-1]]),
}
"""For each kind of input its usual size, and the commands."""
PAST_LIMITS: dict[str, tuple[str, str, int, *tuple[str, ...]]] = {
    "50 MB of definition": ("check IN", "# x\n", 12_500_000),
    "a definition nested 100,000 deep": ("check IN", "a=[", 1, "[" * 100_000),
    "50 MB of CL": ("cl IN", "/* x */\n", 6_250_000),
    "10,000 CL commands": ("cl IN", "DLYJOB DLY(1)\n", 10_000),
    "CL nested 50,000 deep": ("cl IN", "ADDPEXDFN DFN", 1, "(" * 50_000),
    "50 MB that is no collection": ("report IN", "\0", 50_000_000),
    "50 MB that is no dump": ("records IN", "\0", 50_000_000),
}
_MOST_GROWTH, _SLACK, _QUICK_S = 15, (0.2, 10), 1
"""Tenfold, with room for sorting and caches. Below the slack, in seconds and MB, a difference is noise."""


def _cost(command: str, status: int = 0) -> tuple[float, float]:
    """Seconds and MB."""
    arguments = command.replace("IN", "./input").replace("OUT", "output.html" if "view" in command else "output")
    _, ended, usage = os.wait4(start_pex(arguments.split(), Path(os.devnull), Path("errors")), 0)
    if os.waitstatus_to_exitcode(ended) != status:
        raise Failure(f"pex {command}: {Path('errors').read_text()}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def _write(make: Callable[[int], Collection], size: int) -> None:
    """In a child, so that its memory is not counted as the commands'."""
    child = multiprocessing.get_context("fork").Process(
        target=lambda: write_collection(make(size), Path("input"), replace=True)
    )
    child.start()
    child.join()


def _reports() -> Iterator[tuple[str, bool]]:
    for make, (usual, commands) in REPORTS.items():
        costs = []
        for size in (20, usual, 10 * usual):
            _write(make, size)
            costs.append([_cost(command) for command in commands])
        for command, least, small, large in zip(commands, *costs, strict=True):
            figures = zip(least, small, large, _SLACK, strict=True)
            yield (
                f"{usual:,} {make.__name__}, {command}: {small[0]:.2f} to {large[0]:.2f} s, "
                f"{small[1]:.0f} to {large[1]:.0f} MB, from {least[0]:.2f} s and {least[1]:.0f} MB",
                all(high - base <= _MOST_GROWTH * max(0, low - base) + slack for base, low, high, slack in figures),
            )


def _refusals() -> Iterator[tuple[str, bool]]:
    for name, (command, piece, times, *end) in PAST_LIMITS.items():
        Path("input").write_text("".join([piece * times, *end]))
        seconds, megabytes = _cost(command, status=2)
        yield (
            f"{name}: {seconds:.2f} s, {megabytes:.0f} MB. {Path('errors').read_text()[:200].strip()}",
            seconds < _QUICK_S,
        )


def main() -> bool:
    import_pex()
    has_failed = False
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        os.environ["PEXPLORE_LIBRARY"] = folder
        for part in (_refusals, _reports):
            for line, is_good in part():
                print("ok    " if is_good else "FAILED", line, flush=True)
                has_failed |= not is_good
    return has_failed


sys.exit(main())
