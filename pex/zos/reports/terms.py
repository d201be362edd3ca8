"""What the figures and rows of an imported collection are called, and the options that make sense for it."""

from dataclasses import replace

from pex.analysis.query.query import ZOS_LEVELS, Query
from pex.model.collection import Collection
from pex.model.errors import PexError
from pex.model.metrics import CPU, ELAPSED, FAULTS, PAGE_OUTS, SYNC_IO, ZIIP

TITLES = {metric: metric.title for metric in (CPU, ZIIP, ELAPSED)} | {
    SYNC_IO: "I/O blocks",
    FAULTS: "page-ins",
    PAGE_OUTS: PAGE_OUTS.title,
}
"""All that SMF measures."""
ONLY_IN_STEPS = (ZIIP, SYNC_IO, FAULTS, PAGE_OUTS)

JOB_TREE = ("system", "job", "step", "program")
MQ_TREE = ("connection", "queue", "call")
_COLUMNS = {
    **dict.fromkeys(("io", "i/o", "blocks", "i/o blocks", "excp"), SYNC_IO.name),
    **dict.fromkeys(("page-ins", "page_ins", "paging"), FAULTS.name),
    "runs": "calls",
}
_TYPES = ("stats", "callers", "task")


def trees_of(collection: Collection) -> list[tuple[str, ...]]:
    kinds = {symbol.kind.name.lower() for symbol in collection.symbols}
    return [tree for tree in (JOB_TREE, MQ_TREE) if tree[0] in kinds]


def levels_of(collection: Collection) -> list[str]:
    """The words that --by takes."""
    return list(dict.fromkeys([*(level for tree in trees_of(collection) for level in tree), "job"]))


def in_zos_terms(collection: Collection, query: Query) -> Query:
    """Refuses what the records cannot tell, and lets columns go by the titles that tables give them."""
    levels, origin = levels_of(collection), f"{collection.name} was imported from z/OS"
    if query.type not in _TYPES:
        raise PexError(f"{origin}, and has no {query.type} report. Choose --type from {', '.join(_TYPES)}.")
    for word in query.by:
        if word not in (*levels, "procedure", "host", "collection"):
            raise PexError(f"{origin}, and has nothing to group by {word}. Choose --by from {', '.join(levels)}.")
    if query.type == "task" and query.view == "tree":
        raise PexError(f"{origin}, where jobs have no parents. Leave out --type task to see what lies below each job.")
    for choice in query.choices():
        if not choice.startswith(("--by", "--tree", "--depth", "--min-percent", "--forbid")):
            raise PexError(f"{origin}, and has no samples or events for {choice} to work on. Leave it out.")
    sort = query.sort and _column(query.sort)
    if sort == "calls" and query.type != "task":
        sort = "cum_calls"
    return replace(query, sort=sort, columns=tuple(map(_column, query.columns)))


def _column(word: str) -> str:
    return _COLUMNS.get(word.strip().lower(), word)


NEEDS_IMPORT = {f"--by {level}": "z/OS records, from `pex import`" for level in ZOS_LEVELS}
