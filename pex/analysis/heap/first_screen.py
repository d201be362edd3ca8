"""What a person is told first of a heap: what held the peak, what was never freed, and what keeps growing."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from os.path import basename

import numpy as np

from pex.analysis.heap.growth import RATE, TOO_SHORT, growth_of
from pex.analysis.heap.margins import MARGINS, MOST_MISSED
from pex.analysis.heap.memory import largest_job_table, resident_finding
from pex.analysis.heap.options import resolve_heap
from pex.analysis.heap.report import KEEPERS, all_exited, flat_listing
from pex.analysis.heap.selection import HeapSelection
from pex.analysis.listing.arrange import APPENDIX_ROWS, arrange
from pex.analysis.listing.listing import Finding, Listing, Overview, Report, Word
from pex.analysis.listing.rows import Row, Rows
from pex.analysis.query.query import Query
from pex.model.collection import Collection
from pex.model.heap import Heap
from pex.model.metrics import Unit
from pex.model.symbol import SymbolKind
from pex.runtimes.languages import abridged, language_of

_ROWS = 10
_MOST_NAMED = 2
_IDENTITY = ("program", "procedure", "file", "line")
_LONGEST_TEXT = 40
_NAMED_SHARE = 0.1
"""After the largest row, a sentence names only those with this share."""
_NOTABLE_GROWTH = 0.01
"""The share of the peak below which growth is left to its own report."""
_SHORTEST_GROWTH_NS = 10**9
"""In a shorter run, whatever is being built seems to keep growing."""


def heap_overview(collection: Collection, query: Query) -> Overview:
    selection = HeapSelection.of(collection, query)
    listing = flat_listing(selection)
    findings = list(_findings(selection, listing))
    options = ["--tree", "--sort unfreed", *["--source"] * (query.level == "statement")]
    options = _whole(collection, query, options + ["--by job"] * (len(collection.jobs) > 1))
    options += ["--tree"] * bool(len(collection.tree)) + ["--type trace"] * bool(collection.trace)
    appendix = None if selection.heap.is_replayed else largest_job_table(collection)
    return Overview(findings, options=options, listing=listing, rows=_ROWS, appendix=appendix)


def led_by_heap(overview: Callable[[Collection, Query], Overview]) -> Callable[[Collection, Query], Overview]:
    """The overview of another report, after that of the heap if the collection has one."""

    def both(collection: Collection, query: Query) -> Overview:
        usual = overview(collection, query)
        if collection.heap is None or query.requests:
            return usual
        heap = heap_overview(*resolve_heap(collection, Query(type="heap", screen=APPENDIX_ROWS)))
        assert heap.listing is not None
        table = arrange(collection, replace(heap.listing, urgent=None), Query(screen=APPENDIX_ROWS))
        return replace(
            usual,
            findings=[*heap.findings, *usual.findings],
            tables=[*[table] * bool(len(table.rows)), *usual.tables],
            options=["--type heap", *usual.options],
        )

    return both


def heap_suggestions(report: Report, query: Query) -> list[str]:
    heap, view = report.collection.heap, " --tree" * (query.view == "tree") + " --callers" * query.callers
    assert heap is not None
    options = [f"{view.strip()} --top {max(100, 2 * len(report.rows))}".strip()] * bool(report.omitted)
    if query.source:
        options = [f"--source --top {len(report.parts) + min(report.omitted, 10)}"] * bool(report.omitted)
    if query.type == "heap":
        options += ["--sort unfreed"] * (not query.sort and "unfreed_bytes" not in report.listing.unmeasured)
        options += ["--tree"] * (query.view != "tree") + ["--charge-back"] * (not query.charge_back)
        options += ["--source"] * (not query.source and not heap.is_replayed) + ["--callers"] * (not query.callers)
        options += ["--by procedure"] * (query.charge_back and not view)
    else:
        options += ["--tree"] * (query.type == "growth" and query.view != "tree" and bool(len(report.rows)))
    options += ["--by job"] * (len(report.collection.jobs) > 1 and not query.owner)
    options = _whole(report.collection, query, options)
    return options + (["--type heap"] if query.type == "growth" else ["--type growth"] * bool(len(heap.growth)))


def _whole(collection: Collection, query: Query, options: list[str]) -> list[str]:
    """Each option with the report's type before it, unless it means this report even alone."""
    is_plain = query.type == "heap" and not (collection.profile or collection.trace)
    bare = ("--sort", "--source", "--callers", "--charge-back") if is_plain else ()
    return [option if option.startswith(bare) else f"--type {query.type} {option}" for option in options]


def _findings(selection: HeapSelection, listing: Listing) -> Iterator[Finding]:
    collection, heap = selection.collection, selection.heap
    if not len(listing) or "peak_bytes" in listing.unmeasured:
        return
    # The heading's elapsed time leaves out the preparing of native code, and must not seem to end before the peak.
    when: tuple[Word, ...] = (" at ", heap.peak_ns) if heap.peak_ns and heap.peak_ns <= collection.elapsed_ns else ()
    when *= bool(listing.fields["peak_bytes"].total)
    yield Finding("Peak", (*_total(heap, listing, "peak_bytes"), *when, *_holders(listing, "peak_bytes", "held")))
    if not heap.is_replayed and (resident := resident_finding(collection)):
        yield resident
    title, verb = ("Never freed", "left") if all_exited(collection) else ("Held at the end", "held")
    yield Finding(title, (*_total(heap, listing, "unfreed_bytes"), *_holders(listing, "unfreed_bytes", verb)))
    growth = growth_of(selection) if len(heap.growth) and heap.growth.time_ns[-1] >= _SHORTEST_GROWTH_NS else None
    if growth is not None and TOO_SHORT not in growth.warnings:
        least = _NOTABLE_GROWTH * (listing.fields["peak_bytes"].total or 0)
        rows = [row for row in _largest(growth, RATE) if row["grown_bytes"] >= least]
        yield _growing(rows, len(growth), listing if all_exited(collection) else None)


def _total(heap: Heap, listing: Listing, name: str) -> tuple[Word, ...]:
    if heap.sample_bytes and not listing.fields[name].total:
        return "no sample, so under about ", (MOST_MISSED * heap.sample_bytes, Unit.BYTES)
    margin = listing.fields[MARGINS[name]]
    return _amount(listing.fields[name].total or 0, int(margin.sum()) if np.any(margin.known) else None)


def _amount(size: int, margin: int | None) -> tuple[Word, ...]:
    return ((size, Unit.BYTES), " ± ", (margin, Unit.BYTES)) if margin else ((size, Unit.BYTES),)


def _largest(listing: Listing, name: str) -> list[Row]:
    values = listing.fields[name].values
    order = np.argsort(-values, kind="stable")[:_MOST_NAMED]
    least = _NAMED_SHARE * (listing.fields[name].total or 0)
    return list(Rows(listing.fields, order[(values[order] > 0) & ((values[order] >= least) | (order == order[:1]))]))


def _holders(listing: Listing, name: str, verb: str) -> Iterator[Word]:
    for place, row in enumerate(_largest(listing, name)):
        yield f", and {_named(row)} " if place else f". {_named(row)} {verb} "
        if not row["allocations"]:  # Its bytes are pages, which a neighbour may have touched.
            yield "about "
        yield from _amount(row[name], row[MARGINS[name]])
        yield _when_called(row.get(KEEPERS[name]))
    yield "."


def _growing(rows: list[Row], count: int, at_exit: Listing | None) -> Finding:
    """`at_exit` is the heap's listing, if all the jobs have exited."""
    if not rows:
        return Finding("Growing", ("nothing by as much as 1% of the peak." if count else "nothing.",))
    words: list[Word] = []
    for row in rows:
        jobs = f" in {row['jobs']} jobs" * (row["jobs"] > 1)
        words += [", and " * bool(words) + f"{_named(row)} by ", (row[RATE], Unit.BYTES), f"/s{jobs}"]
        words += [_when_called(row["growth_caller"]), f" {row['trend']}"]
        if at_exit is not None and _left_by(at_exit, row) < _NAMED_SHARE * row["grown_bytes"]:
            words.append(" (but it was freed before the exit)")
        elif row["still_from_us"] is not None:
            words += [" (until the whole heap went still at ", round(row["still_from_us"] * 1000), ")"]
    return Finding("Growing", tuple(words), "--type growth")


def _left_by(listing: Listing, code: Row) -> int:
    left = Rows(listing.fields, np.flatnonzero(listing.fields["unfreed_bytes"].values))
    return sum(row["unfreed_bytes"] for row in left if all(row[name] == code[name] for name in _IDENTITY))


def _when_called(callers: str | None) -> str:
    return f" when called from {callers}" if callers else ""


def _named(row: Row) -> str:
    language = language_of(row["kind"])
    name = abridged(language.short_name(row["procedure"] or "(no procedure)"))
    if name in language.module_bodies and row["source"] and len(row["source"]) <= _LONGEST_TEXT:
        name = f"`{row['source']}`"
    details = [f"{basename(row['file'])}:{row['line']}"] if row["file"] and row["line"] else []
    if through := row["charged_through"]:
        details.append(f"through {abridged(language_of(SymbolKind.NATIVE).short_name(through))}")
    return f"{name} ({', '.join(details)})" if details else name
