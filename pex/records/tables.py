"""Spreads a table over as many records as it needs, and gathers it again.

Most figures of most rows are zero, so figures lie apart from the rows, one entry for each that has to be stored.
"""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from pex.model.columns import Column
from pex.records.envelope import room_in
from pex.records.errors import Invalid
from pex.records.schema.declaration import COLUMN, LARGE_FIGURE, SMALL_FIGURE, Subtype
from pex.records.schema.kinds import LARGEST, Array, whole_numbers
from pex.records.schema.layout import Layout
from pex.records.texts import TextReader, TextWriter

_LARGEST_SMALL = 2**32 - 1


def spread_rows(subtype: Subtype, rows: Array) -> Iterator[Sequence[Array]]:
    """Each record's sections, for a table with no figures."""
    step = room_in(subtype) // rows.itemsize
    return ([rows[start : start + step]] for start in range(0, len(rows), step))


def spread_figures(
    subtype: Subtype, rows: Array, figures: Mapping[str, Column], texts: TextWriter
) -> Iterator[Sequence[Array]]:
    """Each record's sections. A table with no rows still has a record if it has columns to name."""
    names = COLUMN.pack({"name": list(figures)}, texts)
    sizes = np.full(len(rows), rows.itemsize, np.uint16)
    for column in figures.values():
        sizes += (column != subtype.unstored) * np.uint16(SMALL_FIGURE.size)
        sizes += (column > _LARGEST_SMALL) * np.uint16(LARGE_FIGURE.size - SMALL_FIGURE.size)
    for run in _runs(sizes, room_in(subtype) - names.nbytes):
        block = np.array([column[run] for column in figures.values()], np.int64, ndmin=2)
        large = block > _LARGEST_SMALL
        small = (block != subtype.unstored) & ~large
        yield rows[run], names, _entries(SMALL_FIGURE, block, small), _entries(LARGE_FIGURE, block, large)
    if figures and not len(rows):
        yield rows, names, np.zeros(0, SMALL_FIGURE.dtype), np.zeros(0, LARGE_FIGURE.dtype)


def _runs(sizes: Array, room: int) -> Iterator[slice]:
    """The longest runs of rows that fit."""
    ends = np.cumsum(sizes, dtype=np.int64)
    start = used = 0
    while start < len(sizes):
        stop = int(np.searchsorted(ends, used + room, side="right"))
        yield slice(start, stop)
        start, used = stop, int(ends[stop - 1])


def _entries(layout: Layout, block: Column, chosen: Array) -> Array:
    cells = np.flatnonzero(chosen)
    entries = np.empty(len(cells), layout.dtype)
    entries["column"], entries["row"] = np.divmod(cells, block.shape[1])
    entries["value"] = block.ravel()[cells]
    return entries


def gather_figures(
    subtype: Subtype, records: Sequence[Sequence[Array]], texts: TextReader
) -> dict[str, dict[str, Column]]:
    """Columns by the model's attribute and metric. Those that this release does not know are dropped."""
    result: dict[str, dict[str, Column]] = {attribute: {} for attribute in subtype.metrics}
    if not (records and subtype.metrics):
        return result
    stored = records[0][1]
    if any(sections[1].tobytes() != stored.tobytes() for sections in records):
        raise Invalid(f"the {subtype.name} records do not all have the same columns")
    names = list(COLUMN.unpack(stored, texts)["name"])
    meanings = subtype.figure_names
    known = [name for name in dict.fromkeys(names) if name in meanings]
    # Unknown columns all share one spare line, so a file cannot choose how much is allocated.
    lines = np.array([known.index(name) if name in meanings else len(known) for name in names], np.intp)
    for name, column in zip(known, _fill(subtype, records, lines, len(known) + 1), strict=False):
        attribute, metric = meanings[name]
        result[attribute][metric] = column
    return result


def _fill(subtype: Subtype, records: Sequence[Sequence[Array]], lines: Array, height: int) -> Column:
    """A matrix of all figures. `lines` says where in it each stored column goes."""
    matrix = np.full((height, sum(len(sections[0]) for sections in records)), subtype.unstored, np.int64)
    start = 0
    for rows, _, small, large, *_ in records:
        block = matrix[:, start : start + len(rows)]
        start += len(rows)
        for entries in filter(len, (small, large)):
            try:
                block[lines[entries["column"]], entries["row"]] = whole_numbers(entries["value"], 0, LARGEST)
            except (IndexError, Invalid):
                raise Invalid(
                    f"a {subtype.sections[0].name} figure has no row, has no column or is too large"
                ) from None
    return matrix
