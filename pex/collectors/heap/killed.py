"""An estimate of the pages that a killed job made resident after its last review, which the agent could not charge."""

from pex.abi.heap import LEDGER_FIRST_ROW, LEDGER_ROW_SIZE, HeapRowKind, HeapSite, PeakFile
from pex.collectors.heap.books import Books, memory_use
from pex.collectors.heap.ledger import Ledger
from pex.process.untrusted import figure

_FEWEST_BYTES = 2**22


def charge_last_pages(ledger: Ledger, peak: PeakFile) -> None:
    """The kernel's peak tells how much the job grew. What its blocks do not explain goes to the site that was filling
    a mapping. The job was then at its own peak."""
    header, books, kernel_peak = ledger.header, ledger.header.books, ledger.process.peak_memory_bytes
    if (
        ledger.process.signal is None
        or ledger.replaced_tick
        or not (use := memory_use([Books.of(header)], kernel_peak))
    ):
        return
    size = min(use.unexplained, kernel_peak - figure(books.reviewed), figure(books.room))
    if size < _FEWEST_BYTES or not LEDGER_FIRST_ROW <= books.filling_site < header.rows:
        return
    rows = bytearray(ledger.rows)
    sites = [HeapSite.from_buffer(rows, row * LEDGER_ROW_SIZE) for row in range(LEDGER_FIRST_ROW, header.rows)]
    filling = sites[books.filling_site - LEDGER_FIRST_ROW]
    if filling.kind == HeapRowKind.HEAP_NO_SITE:
        return
    if filling.peak_seen != peak.peak:
        filling.peak_seen, filling.peak_bytes = peak.peak, filling.live_bytes
    filling.bytes += size
    filling.live_bytes += size
    if header.total + size > header.peak:
        for site in sites:
            if site.kind != HeapRowKind.HEAP_NO_SITE:
                site.peak_bytes, site.peak_bytes_variance = site.live_bytes, site.live_bytes_variance
        header.peak = header.total + size
    ledger.rows, ledger.estimated_bytes = bytes(rows), size
