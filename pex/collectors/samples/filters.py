"""Applying `trigger`, `pgm` and `prftype` to whole stacks whose locations have their names."""

from collections.abc import Sequence

import numpy as np

from pex.collectors.samples.markers import add_requests
from pex.collectors.samples.panes import merge_into_panes
from pex.collectors.samples.reshaping import keep_only, move_samples
from pex.collectors.samples.unmatched import unmatched
from pex.definition.model import Definition
from pex.definition.selection import ProgramPattern
from pex.model.collection import Collection
from pex.model.columns import NONE, Mask
from pex.model.forest import nearest, nearest_above, rows_by_depth
from pex.model.metrics import STARTS_TASK
from pex.model.patterns import ANY
from pex.model.samples.code import Location
from pex.model.samples.profile import Profile
from pex.model.symbol import MISSES, Symbol, SymbolKind


class Narrowing:
    def __init__(self, collection: Collection, profile: Profile) -> None:
        self._collection, self._profile = collection, profile

    def apply(self, definition: Definition) -> None:
        profile = self._profile
        if definition.request_patterns and definition.type == "*PROFILE":
            add_requests(self._collection, profile, self._selected("requests", definition.request_patterns))
        if definition.trigger:
            keep_only(profile, nearest(profile.stacks.parent, self._selected("trigger", [definition.trigger])) != NONE)
        selected = self._selected("pgm", definition.programs) | (not definition.programs)
        for pattern in definition.programs:
            if pattern.pane:
                merge_into_panes(profile, self._matching(pattern), pattern.pane)
        stacks = profile.stacks
        if definition.whole_stacks:
            missed = nearest(stacks.parent, selected) == NONE
            parent = np.where(missed, NONE, stacks.parent)
        else:
            missed, is_system = ~selected, profile.rows_where(lambda location: location.is_system)
            payer = nearest_above(stacks.parent, selected & ~is_system)
            doorway = nearest_above(stacks.parent, selected & is_system & (payer == stacks.parent) & (payer != NONE))
            caller = np.where(is_system, np.maximum(payer, doorway), NONE)  # The later row is the nearer one.
            parent = np.where(profile.rows_where(lambda location: location.is_inlined), stacks.parent, caller)
            parent = np.where(missed, nearest_above(stacks.parent, selected), parent)
        symbols = self._collection.symbols
        is_request = profile.rows_where(lambda location: symbols[location.symbol].kind is SymbolKind.REQUEST)
        missed, parent = missed & ~is_request, np.maximum(parent, nearest_above(stacks.parent, is_request))
        if (starts := stacks.labels.get(STARTS_TASK.name)) is not None:  # The frame that had the label may be left out.
            stacks.labels[STARTS_TASK.name] = (nearest(stacks.parent, starts > 0) > parent).astype(np.int64)
        profile.locations.append(Location(len(self._collection.symbols), is_system=True))
        self._collection.symbols.append(MISSES)
        stacks.location, stacks.parent = np.where(missed, len(profile.locations) - 1, stacks.location), parent
        move_samples(profile, np.arange(len(stacks)))
        if definition.programs:
            self._forget_other_modules(definition.programs)

    def _forget_other_modules(self, patterns: Sequence[ProgramPattern]) -> None:
        """Modules outside `pgm` had their samples counted as misses, so they are not modules without samples."""
        profile, symbols = self._profile, self._collection.symbols
        paths = {image.program: image.path for image in profile.images}
        in_use = (symbols[profile.locations[number].symbol] for number in np.unique(profile.stacks.location).tolist())
        modules = {(symbol.program, symbol.module) for symbol in in_use}
        whole = [pattern for pattern in patterns if pattern.procedure == ANY]

        def is_wanted(program: str, module: str) -> bool:
            symbol = Symbol(SymbolKind.NATIVE, program, module, "", module)
            return (program, module) in modules or any(each.matches(symbol, paths.get(program)) for each in whole)

        profile.extents = [
            each for each in profile.extents if each.symbol is not None or is_wanted(each.program, each.module)
        ]

    def _matching(self, pattern: ProgramPattern) -> Mask:
        """The rows that the pattern names, and those inlined into them."""
        symbols, images, stacks = self._collection.symbols, self._profile.images, self._profile.stacks
        verdicts = {
            (symbol, image): symbols[symbol].kind.is_function
            and pattern.matches(symbols[symbol], None if image is None else images[image].path)
            for symbol, image in {(location.symbol, location.image) for location in self._profile.locations}
        }
        matching = self._profile.rows_where(lambda location: verdicts[location.symbol, location.image])
        is_inlined = self._profile.rows_where(lambda location: location.is_inlined)
        for rows in rows_by_depth(stacks.parent):
            matching[rows] |= is_inlined[rows] & matching[stacks.parent[rows]]
        return matching

    def _selected(self, key: str, patterns: Sequence[ProgramPattern]) -> Mask:
        selected = np.zeros(len(self._profile.stacks), bool)
        for pattern in patterns:
            selected |= (matching := self._matching(pattern))
            if len(matching) and not matching.any():
                self._collection.warnings.append(unmatched(self._collection, self._profile, key, pattern))
        return selected


def indexing_decided(profile: Profile, definition: Definition) -> dict[int, bool]:
    """Whether to index each image that the patterns decide. Names may need debug data, and misses need none."""
    decided = {}
    for number, image in enumerate(profile.images):
        whole = Symbol(SymbolKind.NATIVE, image.program, "", "")
        fitting = [
            pattern
            for pattern in (*definition.programs, *definition.request_patterns, *filter(None, [definition.trigger]))
            if ProgramPattern(program=pattern.program).matches(whole, image.path)
        ]
        # A pattern for any program is not worth the debug data of each library of the system.
        if any(
            (each.module, each.procedure) != (ANY, ANY)
            for each in fitting
            if each.program != ANY or not image.is_system
        ):
            decided[number] = True
        elif definition.programs and not definition.whole_stacks and not fitting:
            decided[number] = False
    return decided
