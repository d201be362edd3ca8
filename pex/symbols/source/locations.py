"""Putting symbolized addresses into a profile or a heap: its locations, symbols, source files, extents and stacks."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from pex.model.collection import Collection
from pex.model.columns import NONE
from pex.model.forest import rows_by_depth
from pex.model.numbering import Numbering
from pex.model.samples.code import Extent, Location, SourceFile
from pex.model.samples.located import LocatedStacks
from pex.model.symbol import Symbol, SymbolKind
from pex.symbols.names import Name
from pex.symbols.source.symbolized import Frame, Symbolized


def apply(collection: Collection, code: LocatedStacks, symbolized: Mapping[int, Symbolized]) -> None:
    """Replaces the locations of these images, which may have been named before. Source files keep their numbers."""
    locator = _Locator(collection, code)
    chains, is_wrapper = [], []
    for location in code.locations:
        if location.image is None or location.address is None or location.image not in symbolized:
            chain, wraps = [location], False
        else:
            known = symbolized[location.image]
            chain = [] if location.is_inlined else locator.chain(location, location.image, location.address, known)
            wraps = location.address in known.wrappers
        chains.append([locator.locations(link) for link in chain])
        is_wrapper.append(wraps)
    code.locations = locator.locations.items
    _expand(code, chains, is_wrapper)

    # Two images may have one name, and then their modules cannot be told apart.
    renamed = {code.images[image].program for image in symbolized}
    renamed -= {image.program for number, image in enumerate(code.images) if number not in symbolized}
    kept = [extent for extent in code.extents if extent.address_from is None or extent.program not in renamed]
    used = {location.symbol for location in code.locations}
    extents = {
        (extent.program, extent.module, extent.symbol): extent
        for extent in (*kept, *(new for image in symbolized for new in locator.extents(image, symbolized[image])))
        if extent.symbol is None or extent.symbol in used
    }
    code.extents = list(extents.values())


class _Locator:
    def __init__(self, collection: Collection, code: LocatedStacks) -> None:
        self.locations = Numbering[Location]([])
        self._symbols = Numbering(collection.symbols)
        self._code = code
        self._sources = Numbering(code.sources, lambda source: (source.path, source.compiled_md5, source.built_ns))

    def _symbol(self, image: int, name: Name) -> int:
        program = self._code.images[image].program
        return self._symbols(
            Symbol(SymbolKind.NATIVE, program, name.module, name.procedure, name.file or None, name.line or None)
        )

    def _source(self, path: str, known: Symbolized) -> int:
        """Programs that were built at different times may have been built from different texts."""
        return self._sources(SourceFile(path, compiled_md5=known.md5s.get(path, ""), built_ns=known.built_ns))

    def chain(self, location: Location, image: int, address: int, known: Symbolized) -> list[Location]:
        size, instruction = known.instructions.get(address, (location.size, location.instruction))
        return [
            Location(
                self._symbol(image, frame.name),
                self._source(frame.file, known) if frame.file and frame.line else None,
                frame.line if frame.file and frame.line else None,
                image,
                address,
                size,
                instruction,
                frame.paragraph,
                is_inlined=depth > 0,
                is_system=frame.is_system or self._code.images[image].is_system,
            )
            for depth, frame in enumerate(known.frames[address])
        ]

    def extents(self, image: int, known: Symbolized) -> Iterable[Extent]:
        program = self._code.images[image].program
        for module, (first, last) in known.modules.items():
            yield Extent(program, module, None, first, last)
        frames: dict[Name, list[Frame]] = {}
        for frame in (frame for chain in known.frames.values() for frame in chain):
            frames.setdefault(frame.name, []).append(frame)
        for name, own in frames.items():
            extent = Extent(program, name.module, self._symbol(image, name), *known.procedures.get(name, (None, None)))
            statements = known.statements.get(name) or [(name.file, name.line), *((at.file, at.line) for at in own)]
            statements = [(file, line) for file, line in statements if file and line]
            if statements:
                file = next((file for file, _ in statements if file.endswith(name.module)), statements[0][0])
                start = name.line if file == name.file else 0
                lines = [line for other, line in statements if other == file and line >= start]
                extent = replace(extent, source=self._source(file, known), first_line=min(lines), last_line=max(lines))
            yield extent


def _expand(code: LocatedStacks, chains: list[list[int]], is_wrapper: list[bool]) -> None:
    """Each row becomes one for each link in its old location's chain. With none, its samples go to the row above."""
    old = code.stacks
    lengths = np.array([len(chain) for chain in chains], np.int64)
    flat = np.array([location for chain in chains for location in chain], np.int64)
    counts = lengths[old.location]
    is_passed = ~old.has_figures() & np.array(is_wrapper, bool)[old.location]
    is_passed[code.rows_in_use] = False
    counts[is_passed] = 0
    ends = np.cumsum(counts)
    last = np.append(ends - 1, NONE)  # The spare entry is what a root's parent looks up.
    if not counts.all():
        for rows in rows_by_depth(old.parent):
            rows = rows[counts[rows] == 0]
            last[rows] = last[old.parent[rows]]
    origin = np.repeat(np.arange(len(old)), counts)
    link = np.arange(len(origin)) - (ends - counts)[origin]
    parent = np.where(link == 0, last[old.parent[origin]], np.arange(len(origin)) - 1)
    location = flat[(np.cumsum(lengths) - lengths)[old.location[origin]] + link]
    code.replace_stacks(old.rebuilt(origin, location, parent, last[:-1]), last[:-1])


def drop_unused_symbols(collection: Collection) -> None:
    if collection.has_calls or collection.trace:
        return
    used = sorted({location.symbol for code in collection.located_stacks for location in code.locations})
    collection.symbols = [collection.symbols[old] for old in used]
    for code in collection.located_stacks:
        code.keep_symbols(used)
