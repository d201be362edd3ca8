"""The collector of the heap's totals."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

from pex.abi.heap import LEDGER_LOCKS, PEAK_FILE, PeakFile
from pex.abi.session import Control, SessionOption
from pex.collectors.interface import Collector
from pex.definition.model import Definition
from pex.session.since import Since
from pex.session.site import Site

if TYPE_CHECKING:
    from pex.collectors.builder import CollectionBuilder


class HeapCollector(Collector):
    reading_modules = ("pex.collectors.heap.build", "pex.symbols.source.images", "pex.symbols.source.locations")

    @staticmethod
    def wanted(definition: Definition) -> bool:
        return definition.tracks_heap

    def prepare(self) -> None:
        (locks := self.session.memory / LEDGER_LOCKS).touch()
        locks.chmod(0o444)

    def prepare_site(self, site: Site, control: Control) -> None:
        control.options |= SessionOption.TRACK_HEAP
        control.heap_sample_bytes = self.session.definition.heap_sample_bytes
        (site.path / PEAK_FILE).write_bytes(bytes(PeakFile()))
        (site.path / LEDGER_LOCKS).symlink_to(Path("..", LEDGER_LOCKS))

    def retire(self, builder: "CollectionBuilder", areas_in_use: set[str]) -> Counter[int]:
        from pex.collectors.heap.reader import retire_ledgers

        return retire_ledgers(builder)

    def read(self, builder: "CollectionBuilder", since: Since) -> None:
        from pex.collectors.heap.build import read_heap

        read_heap(builder, since)
