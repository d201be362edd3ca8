"""What is missing from the heap's totals."""

from collections.abc import Callable

from pex.abi.heap import PEAK_SLOTS
from pex.collectors.builder import CollectionBuilder
from pex.collectors.heap.totals import LedgerSummary, Totals


def add_heap_warnings(builder: CollectionBuilder, totals: Totals) -> None:
    collection = builder.collection

    def warn(test: Callable[[LedgerSummary], object], sentence: str) -> bool:
        jobs = {ledger.job for ledger in totals.ledgers if test(ledger)}
        return builder.warn_of([process for process in builder.jobs if process.key in jobs], sentence)

    warn(
        lambda ledger: ledger.is_folded,
        "ran short of storage for the heap's call paths, so later ones are under (folded paths), and their growth may "
        f"be coarse. The totals are right. Raise maxstg ({builder.session.definition.max_storage_kb} KB) to keep them.",
    )
    warn(
        lambda ledger: ledger.estimated_bytes,
        f"was killed while its memory grew. The last {sum(each.estimated_bytes for each in totals.ledgers) / 1e6:,.0f} "
        "MB are known from the kernel's count, and are charged to the path that was last seen to map or fill memory.",
    )
    collection.intact &= not warn(
        lambda ledger: ledger.lost,
        "made allocations or frees that could not be booked, for want of memory or in a signal handler that had "
        f"interrupted pex. There were {sum(ledger.lost for ledger in totals.ledgers):,} in all.",
    )
    collection.intact &= not warn(
        lambda ledger: not ledger.has_peak_slot,
        f"has no part in the heap's peak, which takes in at most {PEAK_SLOTS:,} jobs at a time.",
    )
