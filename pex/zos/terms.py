"""What the metrics and the levels of rows are called on z/OS."""

from dataclasses import replace

from pex.model.collection import Collection
from pex.model.metrics import CPU, ELAPSED, FAULTS, PAGE_OUTS, SYNC_IO, ZIIP

BLOCKS, PAGE_INS = replace(SYNC_IO, title="I/O blocks"), replace(FAULTS, title="page-ins")
METRICS = (CPU, ZIIP, ELAPSED, BLOCKS, PAGE_INS, PAGE_OUTS)
"""All that SMF measures."""
ONLY_IN_STEPS = (ZIIP, BLOCKS, PAGE_INS, PAGE_OUTS)
COLUMN_ALIASES = {
    **dict.fromkeys(("io", "i/o", "blocks", "i/o blocks", "excp"), BLOCKS.name),
    **dict.fromkeys(("page-ins", "page_ins", "paging"), PAGE_INS.name),
    "runs": "calls",
}

JOB_TREE = ("system", "job", "step", "program")
MQ_TREE = ("connection", "queue", "call")


def trees_of(collection: Collection) -> list[tuple[str, ...]]:
    kinds = {symbol.kind.name.lower() for symbol in collection.symbols}
    return [tree for tree in (JOB_TREE, MQ_TREE) if tree[0] in kinds]


def levels_of(collection: Collection) -> list[str]:
    """The words that --by takes for this collection."""
    return list(dict.fromkeys([*(level for tree in trees_of(collection) for level in tree), "job"]))
