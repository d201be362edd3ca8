"""The rows of a source listing: every line of some procedures, in order, whatever was measured on them."""

from dataclasses import dataclass

import numpy as np

from pex.analysis.listing.listing import Part
from pex.analysis.listing.rows import Fields, Rows
from pex.analysis.samples.regions import Region, Regions
from pex.analysis.stacks.flat import code_keys, rows_by_code
from pex.analysis.stacks.selection import Grouped, StackSelection
from pex.model.columns import Column, joined
from pex.model.samples.located import LocatedStacks

_Line = tuple[int | None, int | None]
"""A source file and a line of it."""


@dataclass(frozen=True)
class SourceLines:
    procedures: Rows
    rows: Grouped
    counts: list[int]
    """How many of the rows each procedure has."""
    of_location: Column
    """The region of each location's line."""

    @classmethod
    def of(cls, selection: StackSelection, regions: Regions, procedures: Rows) -> "SourceLines":
        """`procedures` are rows of a flat report on the selection."""
        code, owner = (procedures.fields[name].values[procedures.order] for name in ("procedure", "pid"))
        of_location, lines_of = _lines(regions, np.unique(code))
        count, pairs = len(selection.owners.entries), zip(code.tolist(), owner.tolist(), strict=True)
        wanted = [np.array(lines_of[number], np.int64) * count + whose for number, whose in pairs]
        key, everything = code_keys(selection, selection.stacks, of_location, selection.selected), joined(wanted)
        totals = selection.add_up(key, also=everything)
        rows = rows_by_code(selection, totals.take(np.searchsorted(totals.key, everything)))
        return cls(procedures, rows, [len(each) for each in wanted], of_location)

    def parts(self, fields: Fields) -> list[Part]:
        """A table for each procedure, from the columns of `rows`."""
        runs = np.split(np.arange(sum(self.counts)), np.cumsum(self.counts[:-1], dtype=np.int64)) if self.counts else []
        return [Part(heading, Rows(fields, run)) for heading, run in zip(self.procedures, runs, strict=True)]


def _lines(regions: Regions, hot: Column) -> tuple[Column, dict[int, list[int]]]:
    """A region for each location in a hot procedure, and each such procedure's regions in the order of its listing."""
    located, procedure = regions.located, regions.at("procedure")
    found: dict[int, dict[_Line, list[int]]] = {number: {} for number in hot.tolist()}
    of_symbol = {}
    for index in np.flatnonzero(np.isin(procedure, hot)).tolist():
        location = located.locations[index]
        of_symbol[location.symbol] = int(procedure[index])
        line: _Line = (None, None) if location.line is None else (location.source, location.line)
        found[of_symbol[location.symbol]].setdefault(line, []).append(index)
    home = {}
    for extent in located.extents:
        if extent.symbol in of_symbol and extent.source is not None:
            number, first, last = of_symbol[extent.symbol], extent.first_line or 0, extent.last_line or 0
            home[number] = extent.source
            for line_number in located.sources[extent.source].lines:
                if first <= line_number <= last:
                    found[number].setdefault((extent.source, line_number), [])

    statement, of_location = regions.at("statement"), np.zeros(len(procedure), np.int64)
    lines_of: dict[int, list[int]] = {}
    for number, lines in found.items():
        lines_of[number] = []
        for line in sorted(lines, key=lambda at: (at[1] is None, at[0] != home.get(number), at[0] or 0, at[1] or 0)):
            known = regions.entries[statement[lines[line][0]]] if lines[line] else None
            of_location[lines[line]] = region = regions.add(
                _line_region(located, known or regions.entries[number], line, known)
            )
            lines_of[number].append(region)
    return of_location, lines_of


def _line_region(located: LocatedStacks, region: Region, line: _Line, known: Region | None) -> Region:
    """The text keeps its indentation."""
    index, number = line
    if known is None:
        region = region._replace(level="statement", line=number, address_from=None, address_to=None)
    if index is None or number is None:
        return region
    source = located.sources[index]
    return region._replace(file=source.path, source=source.lines.get(number))
