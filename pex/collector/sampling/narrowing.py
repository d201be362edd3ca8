"""Applying `trigger`, `pgm` and `prftype` to whole stacks whose places have their names."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from pex.collector.sampling.reshaping import Mask, keep_only, move_samples, nearest
from pex.definition.model import Definition, ProgramPattern
from pex.model.calls import NONE, rows_by_depth, sum_by
from pex.model.code import Place
from pex.model.collection import Collection
from pex.model.profile import Profile
from pex.model.symbol import MISSES, SymbolKind

_MOST_NAMES_OFFERED = 5


class Narrowing:
    def __init__(self, collection: Collection, profile: Profile) -> None:
        self._collection, self._profile = collection, profile

    def apply(self, definition: Definition) -> None:
        profile = self._profile
        if definition.trigger:
            keep_only(profile, nearest(profile.stacks, self._selected("trigger", [definition.trigger]))[:-1] != NONE)
        selected = self._selected("pgm", definition.programs) if definition.programs else self._rows(lambda _: True)
        for pattern in definition.programs:
            if pattern.pane:
                self._merge_into_panes(self._matching(pattern), pattern.pane)
        stacks, above = profile.stacks, nearest(profile.stacks, selected)
        if definition.whole_stacks:
            missed = above[:-1] == NONE
            parent = np.where(missed, NONE, stacks.parent)
        else:
            missed, is_system = ~selected, self._rows(lambda place: place.is_system)
            caller = np.where(is_system, nearest(stacks, selected & ~is_system)[stacks.parent], NONE)
            parent = np.where(self._rows(lambda place: place.is_inlined), stacks.parent, caller)
            parent = np.where(missed, above[stacks.parent], parent)
        profile.places.append(Place(len(self._collection.symbols), is_system=True))
        self._collection.symbols.append(MISSES)
        stacks.place, stacks.parent = np.where(missed, len(profile.places) - 1, stacks.place), parent
        move_samples(profile, np.arange(len(stacks)))

    def _rows(self, test: Callable[[Place], bool]) -> Mask:
        return np.array([test(place) for place in self._profile.places], bool)[self._profile.stacks.place]

    def _matching(self, pattern: ProgramPattern) -> Mask:
        """The rows that it names, and those inlined into them."""
        symbols, images, stacks = self._collection.symbols, self._profile.images, self._profile.stacks
        verdicts = {
            (symbol, image): symbols[symbol].kind in (SymbolKind.PYTHON, SymbolKind.NATIVE)
            and pattern.matches(symbols[symbol], None if image is None else images[image].path)
            for symbol, image in {(place.symbol, place.image) for place in self._profile.places}
        }
        matching = self._rows(lambda place: verdicts[place.symbol, place.image])
        is_inlined = self._rows(lambda place: place.is_inlined)
        for rows in rows_by_depth(stacks.parent):
            matching[rows] |= is_inlined[rows] & matching[stacks.parent[rows]]
        return matching

    def _selected(self, key: str, patterns: Sequence[ProgramPattern]) -> Mask:
        selected = np.zeros(len(self._profile.stacks), bool)
        for pattern in patterns:
            selected |= (matching := self._matching(pattern))
            if len(matching) and not matching.any():
                self._collection.warnings.append(
                    f'No sample was in code that matches `{key}` "{pattern.program} {pattern.module} '
                    f'{pattern.procedure}". The programs that ran most were {", ".join(self._busiest_programs())}. '
                    "Collect without it to see their modules and procedures."
                )
        return selected

    def _busiest_programs(self) -> list[str]:
        stacks, counts = self._profile.stacks, dict[str, int]()
        for place, count in zip(
            self._profile.places, sum_by(stacks.place, stacks.samples, len(self._profile.places)), strict=True
        ):
            symbol = self._collection.symbols[place.symbol]
            if symbol.kind in (SymbolKind.PYTHON, SymbolKind.NATIVE):
                counts[symbol.program] = counts.get(symbol.program, 0) + int(count)
        return sorted(counts, key=lambda program: -counts[program])[:_MOST_NAMES_OFFERED]

    def _merge_into_panes(self, rows: Mask, size: int) -> None:
        """A pane is cut where a procedure ends, and has the statement of its busiest instruction."""
        places, stacks = self._profile.places, self._profile.stacks
        counts = sum_by(stacks.place, stacks.samples, len(places))
        pane_of, panes = np.arange(len(places)), dict[tuple[int, int | None, int, bool], int]()
        for number in sorted(np.unique(stacks.place[rows]).tolist(), key=lambda number: -counts[number]):
            if (address := (place := places[number]).address) is not None:
                key = place.symbol, place.image, address // size, place.is_inlined
                if key not in panes:
                    panes[key] = len(places)
                    places.append(replace(place, address=address // size * size, size=size, instruction=""))
                pane_of[number] = panes[key]
        stacks.place = np.where(rows, pane_of[stacks.place], stacks.place)
