"""Hand-built heaps. Their points in time are a second apart."""

import numpy as np

from pex.model.columns import NONE
from pex.model.heap import Growth, Heap
from pex.model.metrics import HEAP_METRICS
from pex.model.samples.code import Extent, Location, SourceFile
from pex.model.stacks import StackTable
from pex.model.symbol import Symbol, SymbolKind
from tests.analysis.build import collection, native, symbol

SECOND = 10**9


def c(name):
    return native(name, file="/src/pay.c", line=1)


def installed(package, name):
    return Symbol(SymbolKind.PYTHON, package, package, name, f"/env/site-packages/{package}/core.py", 1)


def held(path, size=0, *, blocks=1, peak=None, left=0, thread=0, live=(), **more):
    """`path` is frames with spaces between, as in `main@3 load@9`, or a list of those and of (symbol, line)."""
    figures = {
        "allocations": blocks,
        "bytes": size,
        "peak_bytes": size if peak is None else peak,
        "unfreed_bytes": left,
    }
    return (path.split() if isinstance(path, str) else path), thread, figures | more, live


def with_heap(*paths, named=symbol, sample_bytes=0, long=(), **more):
    """A MEMORY collection. `named` makes a symbol of a name. Procedures have 5 lines, and those in `long` 100."""
    made = collection(**{"definition": "MEMORY"} | more)
    symbols, locations, rows, figures, changes = {each: n for n, each in enumerate(made.symbols)}, {}, {}, [], []
    for frames, thread, own, live in paths:
        row = NONE
        for frame in frames:
            name, line = frame if isinstance(frame, tuple) else (*frame.split("@"), 1)[:2]
            code = name if isinstance(name, Symbol) else named(name)
            is_system = "/src/" not in (code.file or "")
            at = Location(
                symbols.setdefault(code, len(symbols)), None if is_system else 0, int(line), is_system=is_system
            )
            row = rows.setdefault((locations.setdefault(at, len(locations)), thread, row), len(rows))
        figures.append((row, own))
        changes += [(point, row, change) for point, change in enumerate(np.diff(live, prepend=0)) if change]
    names = {metric.name for metric in HEAP_METRICS}.union(*(own for _, own in figures))
    metrics = {name: np.zeros(len(rows), np.int64) for name in names}
    for row, own in figures:
        for name, value in own.items():
            metrics[name][row] += value
    made.symbols = list(symbols)
    made.heap = Heap(
        sources=[SourceFile("/src/app.py", lines={line: f"    statement {line}" for line in range(1, 101)})],
        locations=list(locations),
        extents=[
            Extent("app", "app", number, None, None, 0, 1, 100 if each.procedure in long else 5)
            for each, number in symbols.items()
        ],
        stacks=StackTable(*np.array(list(rows), np.int64).reshape(-1, 3).T, metrics),
        sample_bytes=sample_bytes,
        growth=Growth(
            np.arange(max((len(live) for *_, live in paths), default=0)) * SECOND,
            *np.array(changes, np.int64).reshape(-1, 3).T,
        ),
    )
    return made
