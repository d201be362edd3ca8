"""Keeping the text of the procedures on a profile's or a heap's stacks."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import Protocol

import numpy as np

from pex.model.collection import Collection
from pex.model.samples.code import Extent
from pex.model.samples.located import LocatedStacks
from pex.model.symbol import Symbol, SymbolKind
from pex.symbols.source.bounds import cobol_bounds, native_bounds
from pex.symbols.source.files import Content, is_cobol_file
from pex.symbols.source.program_shares import ProgramKey, programs_of_locations

_NEIGHBOURS = 3
_SHORT_MODULE = 100
_LONGEST_LINE = 1000


class SourceReader(Protocol):
    """The part of a `ManagedRuntime` that reads its language's text."""

    def as_utf8(self, source: bytes) -> bytes: ...
    def is_module_body(self, symbol: Symbol) -> bool: ...
    def bounds(self, text: list[str], symbol: Symbol, first: int, last: int) -> tuple[int, int]: ...


Readers = Mapping[SymbolKind, SourceReader]


class Embedder:
    def __init__(self, collection: Collection, code: LocatedStacks, readers: Readers) -> None:
        self._brief = {at.symbol for at in code.locations if at.is_system and code is collection.heap}
        """The heap's stacks pass through most of each library, so of those only the lines on a stack are kept."""
        self._symbols, self._code, self._readers = collection.symbols, code, readers
        self._sampled: dict[int, dict[int, set[int]]] = defaultdict(lambda: defaultdict(set))
        """By source file and symbol, the lines that are on a stack."""
        self.programs: dict[int, set[ProgramKey]] = defaultdict(set)
        """By source file that is on a stack, the programs that were built from it."""
        programs, on_stacks = programs_of_locations(collection, code), set()
        self._cobol = set()
        for number in np.flatnonzero(np.bincount(code.stacks.location)).tolist():
            location = code.locations[number]
            on_stacks.add(location.symbol)
            if location.source is not None and location.line:
                self._sampled[location.source][location.symbol].add(location.line)
                self.programs[location.source].add(programs[number])
                symbol = self._symbols[location.symbol]
                if location.paragraph or is_cobol_file(symbol.file or ""):
                    self._cobol.add(location.symbol)
        code.extents = [extent for extent in code.extents if extent.symbol is None or extent.symbol in on_stacks]
        self._extents = {extent.symbol: at for at, extent in enumerate(code.extents) if extent.symbol is not None}
        self._add_managed_extents()

    def _add_managed_extents(self) -> None:
        for source, procedures in self._sampled.items():
            for number, lines in procedures.items():
                symbol = self._symbols[number]
                if symbol.kind in self._readers and number not in self._extents:
                    self._extents[number] = len(self._code.extents)
                    first = min(*lines, symbol.line or min(lines))
                    extent = Extent(symbol.program, symbol.module, number, None, None, source, first, max(lines))
                    self._code.extents.append(extent)

    def reader_of(self, source: int) -> SourceReader | None:
        """None for the source of native code."""
        kinds = (self._symbols[symbol].kind for symbol in self._sampled[source])
        return next(filter(None, map(self._readers.get, kinds)), None)

    def refuse(self, source: int, why: str, digest: str = "") -> None:
        old = self._code.sources[source]
        self._code.sources[source] = replace(old, lines={}, why_no_text=why, digest=old.digest or digest)

    def embed(self, source: int, content: Content, *, is_what_ran: bool = True) -> None:
        reader = self.reader_of(source)
        text = (replace(content, data=reader.as_utf8(content.data)) if reader else content).lines()
        wanted: set[int] = set()
        for symbol, lines in self._sampled[source].items():
            if symbol in self._brief:
                wanted |= lines
                continue
            whole = self._whole(symbol, source, text)
            wanted.update(whole, *(range(at - _NEIGHBOURS, at + _NEIGHBOURS + 1) for at in lines if at not in whole))
        kept = {number: text[number - 1][:_LONGEST_LINE] for number in sorted(wanted) if 0 < number <= len(text)}
        old = self._code.sources[source]
        why = "" if kept else f"{content.path} has fewer lines than the text that ran."
        digest = content.digest if is_what_ran else old.digest
        self._code.sources[source] = replace(old, lines=kept, why_no_text=why, digest=digest)

    def _whole(self, number: int, source: int, text: list[str]) -> range:
        """Widens a procedure's extent to all of its text. Empty if only the lines near its samples are to be kept."""
        extent = self._code.extents[self._extents[number]] if number in self._extents else None
        if not extent or extent.source != source or not extent.first_line or not extent.last_line:
            return range(0)
        symbol, first, last = self._symbols[number], extent.first_line, extent.last_line
        if not 0 < first <= last <= len(text):
            return range(0)
        if reader := self._readers.get(symbol.kind):
            first, last = reader.bounds(text, symbol, first, last)
        elif number in self._cobol:
            first, last = cobol_bounds(text, first, last)
        else:
            first, last = native_bounds(text, symbol.procedure, first, last)
        self._code.extents[self._extents[number]] = replace(extent, first_line=first, last_line=last)
        is_long_module = reader and reader.is_module_body(symbol) and last > _SHORT_MODULE
        return range(0) if is_long_module else range(first, last + 1)
