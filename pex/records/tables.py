"""Spreads a table over as many records as it needs, and gathers it again.

Most figures of most rows are zero, so figures lie apart from the rows, one entry for each that has to be stored.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

import numpy as np

from pex.model.columns import Column, Mask
from pex.records.envelope import room_in
from pex.records.errors import Invalid
from pex.records.schema.declaration import COLUMN, LARGE_FIGURE, SMALL_FIGURE, Subtype
from pex.records.schema.kinds import LARGEST, Array, whole_numbers
from pex.records.schema.layout import Layout
from pex.records.texts import TextReader, TextWriter

_LARGEST_SMALL = 2**32 - 1
_ROWS_IN_BATCH = 1 << 16


def spread_rows(subtype: Subtype, rows: Array) -> Iterator[Sequence[Array]]:
    """Each record's sections, for a table with no figures."""
    step = room_in(subtype) // rows.itemsize
    return ([rows[start : start + step]] for start in range(0, len(rows), step))


def spread_figures(
    subtype: Subtype, rows: Array, figures: Mapping[str, Column], texts: TextWriter
) -> Iterator[Sequence[Array]]:
    """Each record's sections. A table with no rows still has a record if it has columns to name."""
    names = COLUMN.pack({"name": list(figures)}, texts)
    room, start = room_in(subtype) - names.nbytes, 0
    while start < len(rows):
        batch = [column[start : start + _ROWS_IN_BATCH] for column in figures.values()]
        small, large = _stored_rows(batch, subtype.unstored)
        sizes = np.full(min(_ROWS_IN_BATCH, len(rows) - start), rows.itemsize, np.uint16)
        for layout, chosen in ((SMALL_FIGURE, small), (LARGE_FIGURE, large)):
            for mask in chosen.values():
                sizes += mask * np.uint16(layout.size)
        bounds = _record_bounds(sizes, room)
        if start + len(sizes) < len(rows):
            bounds.pop()  # The last record may have room for rows of the next batch.
        entries = _entries(SMALL_FIGURE, batch, small, bounds), _entries(LARGE_FIGURE, batch, large, bounds)
        for (first, end), *sections in zip(pairwise(bounds), *entries, strict=True):
            yield rows[start + first : start + end], names, *sections
        start += bounds[-1]
    if figures and not len(rows):
        yield rows, names, np.zeros(0, SMALL_FIGURE.dtype), np.zeros(0, LARGE_FIGURE.dtype)


def _stored_rows(columns: Sequence[Column], unstored: int) -> tuple[dict[int, Mask], dict[int, Mask]]:
    """By column, the rows with a small figure and those with a large one. A column that has none may be absent."""
    small = {number: mask for number, column in enumerate(columns) if (mask := column != unstored).any()}
    large = {number: mask for number in small if (mask := columns[number] > _LARGEST_SMALL).any()}
    return small | {number: small[number] & ~mask for number, mask in large.items()}, large


def _record_bounds(sizes: Array, room: int) -> list[int]:
    """The first row of each record, if each takes as many as fit, and then the end of the last."""
    ends, bounds, used = np.cumsum(sizes, dtype=np.int64), [0], 0
    while bounds[-1] < len(sizes):
        bounds.append(int(ends.searchsorted(used + room, side="right")))
        used = int(ends[bounds[-1] - 1])
    return bounds


def _entries(layout: Layout, columns: Sequence[Column], chosen: Mapping[int, Mask], bounds: list[int]) -> list[Array]:
    """Each record's section of the chosen figures."""
    parts: list[list[memoryview]] = [[] for _ in bounds[1:]]
    for number, mask in chosen.items():
        rows = np.flatnonzero(mask[: bounds[-1]])
        cuts = rows.searchsorted(bounds)
        entries = np.empty(len(rows), layout.dtype)
        entries["row"] = rows - np.repeat(bounds[:-1], np.diff(cuts))
        entries["column"], entries["value"] = number, columns[number][rows]
        data = entries.view(np.uint8).data
        for part, (first, end) in zip(parts, pairwise((cuts * layout.size).tolist()), strict=True):
            part.append(data[first:end])
    return [np.frombuffer(b"".join(part), layout.dtype) for part in parts]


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
