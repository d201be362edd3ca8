"""What every report on the heap starts from: its stacks, and the part of them that the query asks about."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pex.analysis.events.selection import chosen_jobs, chosen_threads
from pex.analysis.heap.payers import outside_the_program, own_code, requesters
from pex.analysis.heap.wrappers import is_unnamed
from pex.analysis.listing.code import Codes
from pex.analysis.listing.owners import Owners
from pex.analysis.listing.rows import Fields
from pex.analysis.naming.own_code import symbols_where
from pex.analysis.query.patterns import no_match, select
from pex.analysis.query.query import Query
from pex.analysis.query.window import Window
from pex.analysis.samples.locations import symbols_of
from pex.analysis.samples.regions import Regions
from pex.analysis.stacks.charging import charged_to, commonest
from pex.analysis.stacks.requests import chosen_symbols, within
from pex.analysis.stacks.selection import StackSelection, View
from pex.analysis.stacks.totals import Totals
from pex.model.collection import Collection
from pex.model.columns import NONE, Column, Figures, Mask
from pex.model.forest import nearest, of_parent
from pex.model.heap import Heap
from pex.model.job import Method
from pex.model.metrics import HEAP_METRICS
from pex.model.samples.code import Location
from pex.model.stacks import StackTable, any_figure
from pex.model.symbol import NO_PROCEDURE
from pex.runtimes.languages import is_import_frame

_WITH_AGENT = (Method.JOB_LEVEL, Method.HOOKS, Method.SAMPLES_AND_IO)
_RANKING = ("peak_bytes", "unfreed_bytes", "bytes", "mapped_bytes")


@dataclass
class HeapSelection(StackSelection):
    """`stacks` is row for row the heap's, with each allocation at its payer, and no figures where none is selected."""

    heap: Heap
    regions: Regions
    chosen: Mask
    """The rows whose allocations the filters select."""
    through: Column
    """For each row that was charged to a caller, the symbol that the caller called. NONE for the others."""
    is_imported: Mask
    """The rows that were charged to a statement for importing a module."""
    warnings: list[str]

    @classmethod
    def of(cls, collection: Collection, query: Query) -> "HeapSelection":
        assert collection.heap is not None
        hides_runtime = query.charge_back or (query.folds and query.view == "tree")
        collection, heap = _with_no_procedure(collection, collection.heap)
        level, symbol, stacks = query.level or "procedure", symbols_of(heap), heap.stacks
        codes = Codes.of(collection, replace(query, by=("procedure" if level == "statement" else level,)))
        matched = codes.selected[symbol]
        selected, (chosen, warnings) = matched.copy(), _filtered(collection, heap, query)
        if query.charge_back:
            payer = own_code(collection, heap, matched & bool(query.match))
        else:
            payer = np.arange(len(stacks)) if query.view == "tree" else requesters(collection, heap)
        if query.match and query.view != "tree" and not (query.callers or query.source):
            chosen &= within(stacks, matched)
            selected[stacks.location[payer[matched[stacks.location]]]] = True
        moved = payer != np.arange(len(stacks))
        called = symbol[stacks.location[nearest(stacks.parent, moved & of_parent(stacks.parent, ~moved))]]
        is_imported = moved & symbols_where(collection.symbols, is_import_frame)[called]
        is_told = moved & ~is_imported & ~symbols_where(collection.symbols, is_unnamed)[called]
        metrics = {name: column * chosen for name, column in stacks.metrics.items()}
        if not len(stacks):
            metrics = {metric.name: stacks[metric.name] for metric in HEAP_METRICS}
        owners, charged = Owners.of(collection, query), charged_to(replace(stacks, metrics=metrics), payer)
        if hides_runtime:
            is_outside = outside_the_program(collection, heap, matched & bool(query.match))
            charged.location[is_outside], charged.parent[is_outside] = len(heap.locations) - 1, NONE
            is_told &= ~is_outside
        return cls(
            collection=collection,
            query=query,
            level=level,
            codes=codes,
            owners=replace(owners, active=np.unique(stacks.thread[any_figure(metrics, len(stacks))])),
            stacks=charged,
            pathless=StackTable(),
            cumulated=list(metrics),
            symbol=symbol,
            matched=matched,
            selected=selected,
            heap=heap,
            regions=Regions(collection, heap),
            chosen=chosen,
            through=np.where(is_told, called, NONE),
            is_imported=is_imported,
            warnings=codes.warnings + warnings,
        )

    @cached_property
    def is_measured(self) -> bool:
        """False if the agent entered none of the chosen jobs, as it cannot enter a static program."""
        jobs = [self.collection.jobs[number] for number in chosen_jobs(self.collection, self.query)]
        return bool(self.chosen.any() or not jobs or any(job.memory or job.method in _WITH_AGENT for job in jobs))

    def code_at_level(self) -> Column:
        return self.regions.at(self.level)

    def code_fields(self, code: Column) -> Fields:
        return self.regions.fields(code)

    def listed(self, view: View, totals: Totals, code: Column) -> Column:
        """A flat report has the code that allocated, and its callers only if the query asks about them."""
        is_of_callers = view != "flat" or self.query.match or (self.query.sort or "").startswith("cum")
        figures = totals.cumulative if is_of_callers and totals.cumulative else totals.own
        kept = any_figure(figures, len(code))
        return np.flatnonzero(kept) if view == "tree" else largest_first(figures, kept)

    def landmarks(self) -> Mask:
        """The rows that allocate."""
        return self.stacks.has_figures()

    def own_sums(self, group: Column, count: int) -> Totals:
        """With the label `through`: the symbol through which most was allocated, or NONE."""
        totals = super().own_sums(group, count)
        if self.query.charge_back:
            held = [each for name, each in self.stacks.metrics.items() if name in ("peak_bytes", "unfreed_bytes")]
            weight = sum(held, self.stacks["bytes"] // 1024 + (self.stacks["allocations"] > 0))
            rows = np.flatnonzero((group != NONE) & (weight > 0))
            totals.labels["through"] = commonest(group[rows], self.through[rows], weight[rows], count)
        return totals


def largest_first(figures: Figures, kept: Mask) -> Column:
    order = np.lexsort([-figures[name] for name in reversed(_RANKING) if name in figures])
    return order[kept[order]]


def _with_no_procedure(collection: Collection, heap: Heap) -> tuple[Collection, Heap]:
    """The last location of the returned heap is `NO_PROCEDURE`."""
    heap = replace(heap, locations=[*heap.locations, Location(len(collection.symbols), is_system=True)])
    return replace(collection, symbols=[*collection.symbols, NO_PROCEDURE], heap=heap), heap


def _filtered(collection: Collection, heap: Heap, query: Query) -> tuple[Mask, list[str]]:
    stacks, symbols, symbol = heap.stacks, collection.symbols, symbols_of(heap)
    threads, warnings = chosen_threads(collection, query)
    chosen = threads[stacks.thread]
    if query.under:
        outer = select(symbols, query.under, "procedure")
        chosen &= within(stacks, outer[symbol])
        warnings += [] if outer.any() else [no_match(symbols, query.under, "procedure")]
    if query.requests:
        chosen &= within(stacks, chosen_symbols(symbols, query.requests)[symbol])
    return chosen, warnings + (window.warnings(collection) if (window := Window.of(query)) else [])
