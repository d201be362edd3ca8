"""What a page's first view says in words and small tables, worded as `pex report` words it."""

from dataclasses import replace
from typing import Any

from pex.analysis.events.defaults import crashed, summaries
from pex.analysis.jobs.balance import unattributed_ns
from pex.analysis.listing.listing import Report
from pex.analysis.platform import platform_of
from pex.analysis.query.query import Query
from pex.analysis.reports import build_report
from pex.model.collection import Collection
from pex.render.page import Page
from pex.render.terminal import prose
from pex.render.terminal.grid import build_grid
from pex.render.terminal.stack_lines import stack_blocks
from pex.render.text import printable
from pex.render.viewer.names import Names

_ROWS = 10
_PAGE = Page(width=150)
_BRIEF = Query(screen=_ROWS, top=_ROWS, unfolded=True)


def summary(collection: Collection, main_type: str, names: Names) -> dict[str, Any]:
    main = build_report(collection, replace(_BRIEF, type=main_type, view="flat"))
    trace, machine, words = collection.trace, collection.machine, prose.prose_of(collection)
    small = [
        build_report(collection, replace(_BRIEF, type=name)) for name in (*(summaries(trace) if trace else ()), "task")
    ]
    facts = [fact for line in words.facts(main) for fact in line.split(" · ")]
    if trace:
        facts += prose.event_counts(collection, trace)
    if platform_of(collection).has_processes:
        facts.append(f"{machine.processors} × {machine.processor}, Linux {machine.kernel}")
    return {
        "name": printable(collection.name),
        "type": collection.type,
        "command": printable(words.headline(collection).removeprefix(f"{collection.name}: ")),
        "elapsed": collection.elapsed_ns,
        "overhead": collection.overhead_removed_ns,
        "unattributed": unattributed_ns(collection),
        "events": trace.event_count if trace else None,
        "facts": [printable(fact) for fact in facts],
        "warnings": [printable(warning) for warning in words.cautions(main)],
        "notes": [printable(note) for note in words.notes(replace(main, omitted=0)) if note],
        "addedUp": main.listing.added_up,
        "isCut": not (collection.intact and all(job.ended for job in collection.jobs)),
        "stacks": _last_stacks(collection),
        "lead": _lead(collection, names),
        "tables": [_small_table(report, names) for report in small if len(report.rows)],
    }


def _lead(collection: Collection, names: Names) -> dict[str, Any] | None:
    """The second table of `pex report`, where it tells more than the top procedures do."""
    if collection.trace or not platform_of(collection).has_processes:
        return None
    second = build_report(collection, Query(screen=_ROWS)).appendix
    if not second or not len(second.rows):
        return None
    repeats = second.listing.noun == "procedure" and second.ranked_by != "inline_cpu_us"
    return None if repeats else _small_table(second, names)


def _small_table(report: Report, names: Names) -> dict[str, Any]:
    columns = sorted(build_grid(report, _PAGE, bars=False), key=lambda column: not column.labels)
    return {
        "title": report.listing.title,
        "caption": prose.caption(report).removeprefix(f"{report.listing.title}.").strip(),
        "more": report.omitted,
        "warnings": [printable(each) for each in report.listing.warnings if each not in report.collection.warnings],
        "columns": [{"title": each.title, "isNumber": each.is_number, "texts": each.texts} for each in columns],
        "codes": [names.of_row(row) for row in report.rows],
    }


def _last_stacks(collection: Collection) -> list[tuple[str, list[str]]]:
    if not collection.trace or not crashed(collection, collection.trace):
        return []
    stream = build_report(collection, Query(screen=_ROWS)).listing.stream
    return list(stack_blocks(stream, _PAGE)) if stream else []
