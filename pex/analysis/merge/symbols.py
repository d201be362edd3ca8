"""Which symbols of different collections are one procedure."""

from collections import Counter
from collections.abc import Hashable, Sequence
from os.path import basename

from pex.analysis.merge.parts import Pool
from pex.model.collection import Collection
from pex.model.symbol import Symbol

_ANONYMOUS = ("<lambda>", "<genexpr>", "<listcomp>", "<setcomp>", "<dictcomp>")


def symbol_pool(collections: Sequence[Collection]) -> Pool[Symbol]:
    """A procedure is known by its name and its file's, wherever it is installed and whatever line it has moved to.

    The line counts too if it has no name or a namesake, and so does the whole path if even that is not enough.
    """
    crowded: set[Hashable] = set()
    for collection in collections:
        counts = Counter(key for symbol in set(collection.symbols) for key in _keys(symbol))
        crowded |= {key for key, count in counts.items() if count > 1}
    return Pool(lambda symbol: next((key for key in _keys(symbol) if key not in crowded), symbol))


def _keys(symbol: Symbol) -> list[Hashable]:
    """The loosest first."""
    name = (symbol.kind, symbol.program, symbol.module, symbol.procedure, basename(symbol.file or ""))
    return [(name, symbol.line)] if symbol.procedure.endswith(_ANONYMOUS) else [name, (name, symbol.line)]
