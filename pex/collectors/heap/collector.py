"""The collector of the heap's totals."""

from typing import TYPE_CHECKING

from pex.abi.heap import PEAK_FILE, PeakFile
from pex.abi.session import Control, SessionOption
from pex.collectors.interface import Collector
from pex.definition.model import Definition
from pex.session.since import Since
from pex.session.site import Site

if TYPE_CHECKING:
    from pex.collectors.builder import CollectionBuilder


class HeapCollector(Collector):
    @staticmethod
    def wanted(definition: Definition) -> bool:
        return definition.tracks_heap

    def prepare_site(self, site: Site, control: Control) -> None:
        control.options |= SessionOption.TRACK_HEAP
        control.heap_sample_bytes = self.session.definition.heap_sample_bytes
        (site.path / PEAK_FILE).write_bytes(bytes(PeakFile()))

    def read(self, builder: "CollectionBuilder", since: Since) -> None:
        pass
