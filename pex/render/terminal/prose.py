"""The sentences around a table: what ran, what is missing, what the percentages are of, and how to see more."""

import signal
from collections.abc import Mapping

from pex.analysis.first_screen import mostly_unhooked, mostly_waited
from pex.analysis.jobs.unattributed import INCOMPLETE, UNATTRIBUTED
from pex.analysis.listing.listing import Report
from pex.analysis.listing.rows import Row
from pex.analysis.platform import platform_of
from pex.analysis.samples.quality import was_sampled
from pex.analysis.stacks.figures import FILE_IO
from pex.analysis.stacks.margins import MARGIN_OF, is_estimate, is_marked, margin_column, total_margin
from pex.analysis.stacks.totals import grand_totals
from pex.model.collection import Collection
from pex.model.events.kinds import EventKind
from pex.model.events.trace import Trace
from pex.model.job import Job, Method
from pex.model.metrics import JOB_METRICS
from pex.model.words import first_distinct, first_few
from pex.render.page import Page
from pex.render.terminal.labels import Label, label
from pex.render.terminal.sampling_prose import lost_samples, sampling_facts
from pex.render.units import amount, counted, duration, total_amount
from pex.runtimes.languages import language_of

_MOST_NAMED = 3
_ROUGH_SHARE, _ROUGH_NS = 0.2, 10_000_000
"""A margin of the total CPU time that is over both of these earns a caution."""
_SIGNALS = {number.value: number.name for number in signal.Signals}
_FOLDED_CALLS = "(folded paths) had no room in the tree: --flat has their procedures, and maxstg gives more room."
_FOLDED_IN_HEAP = "(folded paths) stands for callers that were too deep, could not be unwound, or had no room."


class Prose:
    """How tables and the viewer speak of a collection from Linux. A `Platform` with other words also extends this."""

    viewer_terms: Mapping[str, object] = {
        "elapsed": "elapsed",
        "row": "procedure",
        "nameColumn": "PROCEDURE",
        "ranked": "procedures",
        "root": "(the top of a thread)",
        "whyNoView": "",
        "kinds": {},
    }
    """`Terms` in the viewer's `page/types.d.ts` describes each."""

    def label(self, row: Row, subject: str, *, hot: bool = False, bare: bool = False) -> Label:
        return label(row, subject, hot=hot, bare=bare)

    def headline(self, collection: Collection) -> str:
        if collection.origins:
            hosts = first_few(collection.hosts, _MOST_NAMED)
            return f"{collection.name}: {counted(len(collection.origins), 'collection')} merged, from {hosts}"
        return f"{collection.name}: {collection.command or counted(len(collection.jobs), 'job') + ' observed'}"

    def facts(self, report: Report) -> list[str]:
        collection = report.collection
        first = [f"{duration(collection.elapsed_ns / 1000)} elapsed"]
        if collection.origins:
            first = [f"{first[0]} in all", counted(len(collection.jobs), "job")]
        elif collection.command and collection.jobs:
            job = collection.jobs[0]  # Not the command itself, if `job` has left that out.
            first += [
                outcome if job.command == collection.command else f"{job.name}: {outcome}" for outcome in _outcome(job)
            ]
            if len(collection.jobs) > 1:
                first.append(counted(len(collection.jobs), "job"))
        first.append(f"{collection.definition} on {collection.machine.host}, {collection.started:%Y-%m-%d %H:%M}")

        summary = [f"{total_amount(total, unit)} {words}" for total, unit, words in report.listing.summary]
        if summary or (collection.trace and not collection.profile and "calls" not in report.listing.fields):
            events = event_counts(collection, collection.trace) if collection.trace else []
            return [" · ".join(line) for line in (first, events, summary) if line]
        if collection.profile:
            return [" · ".join(line) for line in (first, *sampling_facts(collection, collection.profile))]

        totals = grand_totals(collection)
        second = []
        if collection.has_calls:
            second.append(counted(totals["calls"], "call"))
        if "cpu" in totals:
            cpu, margin = totals["cpu"] / 1000, (total_margin(totals) or 0) / 1000
            second.append(f"{duration(cpu)} CPU" + f" ± {duration(margin)}" * is_estimate(cpu, margin))
        if "wait" in totals:
            second.append(f"{duration(totals['wait'] / 1000)} wait")
        if collection.overhead_removed_ns is None:
            second.append("no hooks, so no overhead removed")
        else:
            second.append(f"{duration(collection.overhead_removed_ns / 1000)} of overhead removed")

        third = []
        if any(shown.name.endswith(f"_{metric.column}") for shown in report.listing.shown for metric in FILE_IO):
            third = [f"{amount(totals[m.name], m.unit)} {m.title}" for m in FILE_IO if totals.get(m.name)]
        return [" · ".join(line) for line in (first, second, third) if line]

    def cautions(self, report: Report) -> list[str]:
        """The warnings above a table. That of unattributed CPU time comes first of all."""
        collection, after = report.collection, []
        found = [] if collection.complete else [INCOMPLETE]
        if collection.trace:
            is_whole = not report.listing.is_of_window
            if collection.lost and is_whole and (collection.profile or "calls" in report.listing.fields):
                after.append("These figures are of the whole session, lost events included.")
        elif collection.lost and not report.listing.summary:  # The heap's totals need neither samples nor calls.
            calls = [f"Calls lost, which are in no row: {collection.lost:,}."]
            found += lost_samples(collection.lost, collection.profile) if collection.profile else calls
        found = _rough_times(report) + found + report.warnings + after
        if collection.heap and report.listing.summary:
            return [caution for caution in found if UNATTRIBUTED not in caution]
        return sorted(found, key=lambda caution: UNATTRIBUTED not in caution)

    def notes(self, report: Report) -> list[str]:
        listing, collection = report.listing, report.collection
        found = [*_legend(report), *listing.notes, *_idle_note(report)]
        if "calls_made" in listing.fields:
            found += _advice(report) + _native_notes(report)
            bare = [job for job in collection.jobs if job.method is not Method.HOOKS]
            if bare:
                names = first_distinct(job.name for job in bare)
                cpu = [job.usage["cpu"] for job in bare if "cpu" in job.usage]
                used = f", and used {duration(sum(cpu) / 1000)} CPU" if cpu else ""
                found.append(f"{counted(len(bare), 'job')} had no hooks ({names}){used}: see --type task.")
            if not collection.command and collection.jobs and not collection.origins:
                joined = [f"{job.name} [{job.pid}] at {duration(job.joined_ns / 1000)}" for job in collection.jobs]
                end = ": see --type task." if len(joined) > _MOST_NAMED else "."
                found.append(f"Joined {first_few(joined, _MOST_NAMED)}{end}")
        elif "level" in listing.fields:
            found += _unnamed_note(report)
            unsampled = [job.name for job in collection.jobs if not was_sampled(job)]
            if unsampled and "samples" in listing.fields:
                names = first_distinct(unsampled)
                found.append(f"{counted(len(unsampled), 'job')} could not be sampled ({names}): see --type task.")
        return found


_LINUX = Prose()


def prose_of(collection: Collection) -> Prose:
    platform = platform_of(collection)
    return platform if isinstance(platform, Prose) else _LINUX


def event_counts(collection: Collection, trace: Trace) -> list[str]:
    counts = {kind: count for kind, count in trace.counts().items() if kind is not EventKind.LOST}
    parts = [f"{count:,} {kind.name.lower()}" for kind, count in counts.items()]
    total = counted(sum(counts.values()), "event") + (f": {', '.join(parts)}" if parts else "")
    return [total, *[f"{collection.lost:,} lost"] * bool(collection.lost)]


def _outcome(job: Job) -> list[str]:
    if job.signal is not None:
        name = _SIGNALS.get(job.signal, f"signal {job.signal}")
        return [f"exit status {job.exit_status} after {name}" if job.handled_its_crash else f"killed by {name}"]
    if job.exit_status is not None:
        return [f"exit status {job.exit_status}"]
    return [] if job.ended else ["still running"]


def _rough_times(report: Report) -> list[str]:
    totals = grand_totals(report.collection) if "calls_made" in report.listing.fields else {}
    if (margin := total_margin(totals)) is None or margin <= max(_ROUGH_SHARE * totals["cpu"], _ROUGH_NS):
        return []
    assurance = " Counts are exact." * report.collection.has_exact_counts
    return [
        f"The calls are so short that the CPU time, {duration(totals['cpu'] / 1000)}, may be off by "
        f"{duration(margin / 1000)}.{assurance} For truer times, sample with PGMPROF, or narrow `pgm`."
    ]


def caption(report: Report) -> str:
    """The table's title, and the base of its percentages."""
    listing, figure = report.listing, report.rows.fields[report.ranked_by]
    if listing.base:
        return f"{listing.title}. {listing.base}"
    if not figure.total or figure.unit is None:
        return f"{listing.title}."
    column = report.ranked_by.removeprefix("cum_").removeprefix("inline_")
    what = next(
        (metric.title for metric in JOB_METRICS if metric.column == column),
        column.removesuffix("_us").replace("_", " "),
    )
    if column == "elapsed_us" and "calls_made" in listing.fields:
        what = "thread time" if listing.thread_time else "in counted procedures"
    what, total = listing.meanings.get(report.ranked_by, what), total_amount(figure.total, figure.unit)
    added_up = f" ({listing.added_up} added up)" if listing.added_up else ""
    return f"{listing.title}. % is of {total} {what}{added_up}."


def _idle_note(report: Report) -> list[str]:
    if not (idling := report.idling):
        return []
    named = [f"{name}{f' ×{count}' * (count > 1)} ({cause})" for (name, cause), count in idling.threads.most_common()]
    whose = f": {first_few(named, _MOST_NAMED)}" if named else ""
    return [f"{duration(idling.wait_ns / 1000)} of idle threads' wait is left out{whose}. --all has it."]


def _advice(report: Report) -> list[str]:
    collection, found = report.collection, []
    could_rank_by_cpu = report.ranked_by.endswith("elapsed_us") and not report.listing.is_of_window
    if could_rank_by_cpu and mostly_waited(collection) and not mostly_unhooked(collection):
        found.append("Most time is wait: idle, blocked, or queued for a processor. --sort cpu ranks the work.")
    # A COBOL program is one procedure however long it is, so its calls say little about where its time goes.
    if any(each.program.startswith("libcob.") or each.module.startswith("libcob.") for each in collection.symbols):
        found.append("For COBOL's paragraphs and statements, compile with cobc -g and collect with PGMPROF.")
    return found


def _native_notes(report: Report) -> list[str]:
    collection, found = report.collection, []
    skipped = len(collection.skipped)
    functions = counted(skipped + sum(each.patchable for each in collection.objects), "native function")
    if skipped:
        found.append(f"{skipped:,} of {functions} skipped, and charged to their callers: see --type skipped.")
    elif collection.objects:
        found.append(f"0 of {functions} skipped.")
    return found + _unnamed_note(report)


def _unnamed_note(report: Report) -> list[str]:
    if any(language_of(row["kind"]).is_unnamed(row["procedure"]) for row in report.rows):
        remedy = "Install its program's debug symbols and collect again"
        return [f"NAME+0x… is a function with no symbol. {remedy}{', or use --map' * bool(report.collection.profile)}."]
    return []


def omitted_rows(report: Report) -> list[str]:
    if not report.omitted:
        return []
    rows = report.rows
    where = "folded (…, +)" if any(rows.column("closed")) else "folded" if "fold" in rows.fields else "left out"
    return [f"{counted(report.omitted, 'more ' + report.listing.noun)} {where}."]


def _legend(report: Report) -> list[str]:
    if report.listing.stream:
        return []
    column, parts = report.rows.column, omitted_rows(report)
    summaries = (each for each in (report, report.appendix) if each and each.listing.meanings)
    if any(row.get("kind") == "unknown" and not row["procedure"] for each in summaries for row in each.rows):
        parts.append("(no procedure) is start-up, exit, or code with no hook.")
    if any(map(_shows_estimates, filter(None, (report, report.appendix)))):
        has_margins = not report.columns and margin_column(report)
        parts.append(f"~ is an estimate, as the calls are short{'; ± is its 95% margin' * bool(has_margins)}.")
    if any(column("recursive")):
        parts.append("↻ takes in its recursive calls.")
    if 0 in column("calls"):
        parts.append("0 calls: already running, or only resumed.")
    if "folded" in column("kind") or "(folded paths)" in column("caller"):
        parts.append(_FOLDED_IN_HEAP if "peak_bytes" in report.rows.fields else _FOLDED_CALLS)
    return [" ".join(parts)] if parts else []


def _shows_estimates(report: Report) -> bool:
    shown = report.columns or (report.ranked_by, *(each.name for each in report.listing.shown))
    return any(is_marked(row, name) for name in shown if name in MARGIN_OF for row in report.rows)


def nothing_to_show(report: Report) -> str:
    if report.omitted:
        return f"No {report.listing.noun} is that large."
    collection = report.collection
    if "calls_made" in report.listing.fields and not collection.has_calls:
        return "No procedure was counted."
    return report.listing.if_empty or f"No {report.listing.noun} to show."


def more(report: Report, page: Page) -> str:
    """As many of the suggestions as fit on a line."""
    start, options = f"More: {page.command}".rstrip(), list(report.more)
    while len(options) > 1 and len(f"{start} {' | '.join(options)}") > page.width:
        options.pop()
    return f"{start} {' | '.join(options)}" if options else ""
