"""The table of export formats, and the checks that come before any is written."""

from dataclasses import dataclass
from importlib import import_module

from pex.analysis.query.query import OWNERS
from pex.model.collection import Collection
from pex.model.errors import PexError
from pex.render.exports.request import Request


@dataclass(frozen=True)
class Export:
    module: str
    """In this package, and imported only when it is used. It has two functions:

    `lacks(collection) -> str | None` gives what the format needs and the collection does not have, as a phrase.
    `write(request) -> None` makes the file.
    """
    opening: str
    """How to look at the file: a phrase that can follow "Saved.", with {} for its name."""
    has_metric: bool = False
    by: tuple[str, ...] = ()
    """What --by accepts."""
    has_table: bool = False

    def lacks(self, collection: Collection) -> str | None:
        phrase: str | None = import_module(f"{__package__}.{self.module}").lacks(collection)
        return phrase

    def write(self, request: Request) -> None:
        import_module(f"{__package__}.{self.module}").write(request)


_GROUPINGS = (*OWNERS, "procedure", "statement")

EXPORTS = {
    "pstats": Export("pstats", "Open it with: snakeviz {0}, or python -m pstats {0}", has_metric=True),
    "folded": Export("folded", "Draw it with: flamegraph.pl {}", has_metric=True, by=_GROUPINGS),
    "speedscope": Export("speedscope", "Open {} at https://www.speedscope.app", has_metric=True, by=_GROUPINGS),
    "pprof": Export("pprof", "Open it with: go tool pprof -top {}", has_metric=True),
    "perfetto": Export("perfetto", "Open {} at https://ui.perfetto.dev"),
    "callgrind": Export("callgrind", "Open it with: kcachegrind {0}, or callgrind_annotate {0}", has_metric=True),
    "sqlite": Export("sqlite", "Open it with: sqlite3 {}"),
    "parquet": Export("parquet", "Open it with: duckdb {}", has_table=True),
}


def export(name: str, request: Request) -> None:
    chosen, collection = EXPORTS[name], request.collection
    if lacking := chosen.lacks(collection):
        others = [other for other, entry in EXPORTS.items() if other != name and not entry.lacks(collection)]
        raise PexError(
            f"{name} needs {lacking}. {collection.name} is a {collection.type} collection that has none. "
            + (f"These formats can hold it: {', '.join(others)}." if others else "No format can hold it.")
        )
    if request.metric is not None and not chosen.has_metric:
        takers = ", ".join(other for other, entry in EXPORTS.items() if entry.has_metric)
        raise PexError(f"--metric does not apply to {name}. Leave it out, or export to one of {takers}.")
    if request.table is not None and not chosen.has_table:
        raise PexError(f"--table does not apply to {name}. Leave it out, or export to parquet.")
    for word in request.by:
        if word not in _GROUPINGS:
            raise PexError(f"--by {word} is not a grouping of any export. Choose from {', '.join(_GROUPINGS)}.")
        if word not in chosen.by:
            takers = ", ".join(other for other, entry in EXPORTS.items() if word in entry.by)
            raise PexError(f"--by {word} does not apply to {name}. Leave it out, or export to one of {takers}.")
    chosen.write(request)
