"""`pex view`: how soon a page of a large collection is ready, beside Chromium's own start."""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from statistics import median
from typing import Any

from benchmarks.bench import PEX, PROGRAMS, Bench
from benchmarks.environments import environment
from benchmarks.measure import interleave
from benchmarks.page import Section, Target
from benchmarks.suites.native import tools

MOST_TIMES = 5
EMPTY = "an empty page"
_TREE_VIEWS = ("summary", "tree", "statistics", "flame", "graph")
_TIME_VIEWS = ("summary", "nesting", "density", "timeline")
_CALL_EVERY = "def {name}():\n    {calls}\n"


def measure(bench: Bench) -> Iterator[Section]:
    (bench.scratch / "empty.html").write_text("<!doctype html><title>Empty</title>")
    for title, name, definition, widths, views in (
        ("A tree of {nodes:,} nodes", "tree", "CALLTREE", (10, 10, 10, 10, 19), _TREE_VIEWS),
        ("A trace of {events:,} events", "trace", "CALLTRACE", (100, 10, 10, 10, 9), _TIME_VIEWS),
    ):
        bench.collect(definition, [bench.pythons[0].path, "-c", _program(widths)], f"{name}.pex")
        rows = bench.rows(f"{name}.pex", "--tree", "--columns", "calls")
        title = title.format(nodes=len(rows), events=2 * sum(row["calls"] for row in rows))
        yield _race(bench, title, name, views)


def _program(widths: tuple[int, ...]) -> str:
    """Each function makes that many calls on the next level, which has 20 functions at most."""
    steps = ([f"step_{depth}_{n % 20}" for n in range(width)] for depth, width in enumerate(widths))
    levels = [["main"], *steps, []]
    functions = [
        _CALL_EVERY.format(name=name, calls="; ".join(f"{callee}()" for callee in below) or "pass")
        for level, below in pairwise(levels)
        for name in dict.fromkeys(level)
    ]
    return "".join([*functions, "main()\n"])


def _race(bench: Bench, title: str, name: str, views: tuple[str, ...]) -> Section:
    page = bench.scratch / f"{name}.html"
    writing = bench.run([PEX, "view", f"{name}.pex", "--no-open"]).seconds
    driver, chromium = environment(bench.pythons[0], "playwright"), tools.installed("chromium")

    def opened(*arguments: str) -> Any:
        return bench.run([driver.python, PROGRAMS / "open_page.py", chromium, *arguments]).json()

    contenders = {view: partial(opened, page.as_uri(), view) for view in views}
    runs = interleave(
        title, {EMPTY: partial(opened, page.with_name("empty.html").as_uri()), **contenders}, bench.rounds
    )
    seconds = {view: median(each["seconds"] for each in results) for view, results in runs.items()}
    rows = [
        [view, f"{time:.2f} s", f"{time / seconds[EMPTY]:.1f}", f"{runs[view][0]['items'] or '-'}"]
        for view, time in seconds.items()
    ]
    worst = max(seconds.values()) / seconds[EMPTY]
    goal = f"Every view is ready within {MOST_TIMES} times the time to start and show {EMPTY}"
    method = (
        f"The median time from starting Chromium until the view is drawn, at 1440 by 900. `pex view` took "
        f"{writing:.1f} s and wrote {page.stat().st_size / 1e6:.1f} MB. With {driver.versions} and "
        f"{' '.join(bench.run([chromium, '--version']).output.split()[:2])}."
    )
    columns = ["opened at", "ready", f"times {EMPTY}", "rows or boxes drawn"]
    return Section(title, method, columns, rows, [Target(title, goal, f"{worst:.1f} times", worst <= MOST_TIMES)])


PARTS = {"ready": measure}
