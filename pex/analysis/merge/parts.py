"""A collection on its way into a merged one, and what renumbering its rows takes."""

from collections import Counter
from collections.abc import Container, Hashable, Iterable, Sequence
from dataclasses import dataclass
from os.path import basename

from pex.model.collection import Collection
from pex.model.columns import Column
from pex.model.metrics import Metric
from pex.model.numbering import Numbering
from pex.model.symbol import Symbol
from pex.runtimes.languages import language_of


@dataclass(frozen=True)
class Part:
    collection: Collection
    symbol: Column
    """The new index of each symbol, and at the end that of NONE."""
    thread: Column
    """The new index of each thread, and at the end that of NONE."""
    offset_ns: int


def shared_metrics(
    whose: str, declared: Iterable[Metric], measured: Sequence[tuple[str, Container[str]]]
) -> tuple[list[str], list[str]]:
    """The metrics that every collection has, and a warning for each that only some have.

    `measured` has each collection's label and the names of its metrics.
    """
    names, warnings = [], []
    for metric in declared:
        lacking = [label for label, found in measured if metric.name not in found]
        if measured and not lacking:
            names.append(metric.name)
        elif len(lacking) < len(measured):
            warnings.append(f"The {whose} {metric.column} is left out, because {lacking[0]} did not measure it.")
    return names, warnings


def symbol_numbering(collections: Sequence[Collection]) -> Numbering[Symbol]:
    """A procedure is known by its name and its file's, wherever it is installed and whatever line it has moved to.

    The line counts too if it has no name or a namesake, and so does the whole path if even that is not enough.
    """
    crowded: set[Hashable] = set()
    for collection in collections:
        counts = Counter(key for symbol in set(collection.symbols) for key in _keys(symbol))
        crowded |= {key for key, count in counts.items() if count > 1}
    return Numbering([], lambda symbol: next((key for key in _keys(symbol) if key not in crowded), symbol))


def _keys(symbol: Symbol) -> list[Hashable]:
    """The loosest first."""
    name = (symbol.kind, symbol.program, symbol.module, symbol.procedure, basename(symbol.file or ""))
    is_anonymous = language_of(symbol.kind).is_anonymous(symbol.procedure)
    return [(name, symbol.line)] if is_anonymous else [name, (name, symbol.line)]
