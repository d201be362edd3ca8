"""The warnings of a trace: which events are missing from it, and why."""

from collections.abc import Sequence

from pex.collectors.events.config import wanted_blocks
from pex.collectors.events.pool import Pool
from pex.model.collection import Collection
from pex.session.session import Session


def add_trace_warnings(collection: Collection, session: Session, pools: Sequence[Pool]) -> None:
    if not collection.lost:
        return
    definition = session.definition
    collection.intact = False
    is_full = any(pool.header.full_at or pool.header.taken > pool.header.block_count for pool in pools)
    lacked_space = any(pool.header.block_count < wanted_blocks(definition) for pool in pools)
    if any(pool.header.lacked_addresses for pool in pools):
        share = "Some of the " if is_full else ""
        collection.warnings.append(
            f"{share}{collection.lost:,} events are lost because a job had used up its address space. Raise its "
            "`ulimit -v`."
        )
    elif not is_full:
        collection.warnings.append(f"{collection.lost:,} events came too fast to be recorded, or in a signal handler.")
    if not is_full:
        return
    cure = (
        f"{session.memory.parent} had too little space, or `ulimit -v` was low: make room, raise it, or set "
        "PEXPLORE_DATA_AREAS to another directory"
        if lacked_space
        else f"Raise maxstg ({definition.max_storage_kb} KB), or narrow the trace with `pgm` or `trigger`"
    )
    if definition.wrap:
        collection.warnings.append(f"The trace wrapped, and its oldest {collection.lost:,} events are lost. {cure}.")
    else:
        collection.warnings.append(
            f'The trace filled, and the last {collection.lost:,} events are lost. {cure}. trcfull = "*WRAP" keeps '
            "the newest instead."
        )
