"""The gate of --forbid: whether any matching procedure ran, and how far the answer can be trusted."""

from pex.analysis.forbid.blind_spots import gaps, limits
from pex.analysis.listing.listing import Report
from pex.analysis.query.patterns import select
from pex.analysis.query.query import Query
from pex.model.collection import Collection
from pex.model.errors import PexError


def check_gate(collection: Collection, query: Query) -> None:
    narrowing = {
        "--match": query.match,
        "--top": query.top is not None,
        "--min-percent": query.min_percent is not None,
        "--depth": query.depth is not None,
    }
    for option, given in narrowing.items():
        if given:
            raise PexError(f"--forbid lists every matching call, so {option} does not apply. Leave it out.")
    if not collection.has_calls:
        raise PexError(
            f"No procedure was counted in {collection.name}, so --forbid has nothing to check. "
            "`pex report --type task` shows how each job was measured."
        )


def apply_gate(report: Report, query: Query) -> None:
    collection, listing = report.collection, report.listing
    forbidden = select(collection.symbols, query.forbid, "procedure")
    report.gate_failed = any(forbidden[part.location].any() for part in (collection.tree, collection.procedures))
    listing.title, listing.notes = "Forbidden calls", []
    listing.warnings += gaps(collection, query.forbid)
    if report.gate_failed:
        if not collection.hierarchical:
            listing.warnings.append('A flat collection does not know callers. Collect with dtaorg = "*HIER" for them.')
        elif query.view == "tree" and forbidden[collection.procedures.location].any():
            listing.warnings.append("Some matching calls are in (folded paths). Leave out --tree to list them.")
        return
    listing.if_empty = f"No counted procedure matches {' or '.join(query.forbid)}."
    listing.warnings += limits(collection)
