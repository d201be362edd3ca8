"""Regions: the code that a row of a profile names, at every level from a program down to an instruction."""

from collections.abc import Hashable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pex.analysis.listing.code import FIXED_CODES, Code, Codes
from pex.analysis.listing.rows import Field, Fields
from pex.analysis.query.query import Query
from pex.analysis.samples.locations import symbols_of
from pex.analysis.samples.ranges import Range
from pex.model.collection import Collection
from pex.model.columns import Column
from pex.model.samples.code import Location
from pex.model.samples.located import LocatedStacks

WITHIN_PROCEDURES = ("paragraph", "statement", "instruction")
_Span = tuple[int | None, int | None]


class Region(NamedTuple):
    """The members are a report's columns."""

    program: str | None = None
    module: str | None = None
    procedure: str | None = None
    file: str | None = None
    line: int | None = None
    kind: str | None = None
    level: str | None = None
    """A word of --by. It is coarser than the one asked for where the finer one is not known."""
    paragraph: str | None = None
    address_from: int | None = None
    address_to: int | None = None
    source: str | None = None
    instruction: str | None = None
    inlined: bool | None = None


class Regions:
    """Numbers regions as they are asked for. The first have the numbers of `FIXED_CODES`."""

    def __init__(self, collection: Collection, located: LocatedStacks) -> None:
        self._collection, self.located = collection, located
        self.entries = [Region(**code._asdict()) for code in FIXED_CODES]
        self._numbers: dict[Hashable, int] = {}
        self._by_level: dict[str, Column] = {}

    def at(self, level: str) -> Column:
        """The region of each location."""
        if level not in self._by_level:
            self._by_level[level] = self._numbered(level)
        return self._by_level[level]

    def _numbered(self, level: str) -> Column:
        coarse = "procedure" if level in WITHIN_PROCEDURES else level
        codes = Codes.of(self._collection, Query(by=(coarse,)))
        spans = self._spans(codes)
        members: dict[Hashable, list[int]] = {}
        for index, code in enumerate(codes.of_symbol[symbols_of(self.located)].tolist()):
            members.setdefault((codes.entries[code], _detail(self.located.locations[index], level)), []).append(index)
        of_location = np.zeros(len(self.located.locations), np.int64)
        for key, indexes in members.items():
            if key not in self._numbers:
                locations = [self.located.locations[index] for index in indexes]
                self._numbers[key] = self.add(self._region(codes, spans, locations, level))
            of_location[indexes] = self._numbers[key]
        return of_location

    def of_range(self, chosen: Range) -> int:
        return self.add(
            Region(chosen.program, kind="range", level="range", address_from=chosen.first, address_to=chosen.last)
        )

    def add(self, region: Region) -> int:
        self.entries.append(region)
        return len(self.entries) - 1

    def fields(self, index: Column) -> Fields:
        columns = zip(Region._fields, zip(*self.entries, strict=True), strict=True)
        fields = {name: Field(index, lookup=column) for name, column in columns}
        return fields | {name: replace(fields[name], is_address=True) for name in ("address_from", "address_to")}

    def _region(self, codes: Codes, spans: dict[Code, _Span], locations: list[Location], level: str) -> Region:
        location = locations[0]
        code, detail = codes.entries[codes.of_symbol[location.symbol]], _detail(location, level)
        first, last = _cover(list(_bytes_of(locations))) if detail else spans.get(code, (None, None))
        region = Region(
            **code._asdict(), level=detail[0] if detail else codes.level, address_from=first, address_to=last
        )
        if codes.level != "procedure":
            return region
        region = region._replace(inlined=all(each.is_inlined for each in locations))
        if level == "procedure":
            return region
        if not detail:
            return region if level == "paragraph" else region._replace(line=None)
        source = None if location.source is None else self.located.sources[location.source]
        region = region._replace(file=source.path if source else region.file, paragraph=location.paragraph or None)
        if level == "paragraph":
            return region._replace(line=min((each.line for each in locations if each.line), default=None))
        text = source.lines.get(location.line) if source and location.line is not None else None
        instruction = next((each.instruction for each in locations if each.instruction), None)
        return region._replace(
            line=location.line,
            source=text and text.strip(),
            instruction=instruction if region.level == "instruction" else None,
        )

    def _spans(self, codes: Codes) -> dict[Code, _Span]:
        """Where each program, module or procedure lies, if that is known."""
        named: dict[Hashable, list[_Span]] = {}
        for image in self.located.images:
            named.setdefault((image.program, None), []).append((image.address_from, image.address_to))
        for extent in self.located.extents:
            key = (extent.program, extent.module) if extent.symbol is None else extent.symbol
            named.setdefault(key, []).append((extent.address_from, extent.address_to))
        found: dict[Code, list[_Span]] = {}
        for symbol, number in enumerate(codes.of_symbol.tolist()):
            code = codes.entries[number]
            if codes.level == "procedure":
                found.setdefault(code, []).extend(named.get(symbol, []))
            else:
                # A program with no debug data is its own one module.
                whole = named.get((code.program, None), []) if code.module == code.program else []
                found[code] = named.get((code.program, code.module), whole)
        return {code: _cover(spans) for code, spans in found.items()}


def _detail(location: Location, level: str) -> tuple[str, Hashable] | None:
    """The level within its procedure to which a location is known, and what tells it from others there."""
    if level == "instruction" and location.address is not None:
        return level, (location.image, location.address, location.source, location.line)
    if level in ("statement", "instruction") and location.line is not None:
        return "statement", (location.source, location.line)
    return (level, location.paragraph) if level == "paragraph" and location.paragraph else None


def _bytes_of(locations: list[Location]) -> Iterator[_Span]:
    return ((each.address, each.address + max(each.size, 1) - 1) for each in locations if each.address is not None)


def _cover(spans: list[_Span]) -> _Span:
    firsts, lasts = ([span[end] for span in spans] for end in (0, 1))
    return (
        min((first for first in firsts if first is not None), default=None),
        max((last for last in lasts if last is not None), default=None),
    )
