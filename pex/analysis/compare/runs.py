"""One metric of two collections, read from the same flat report of each."""

from dataclasses import dataclass, replace
from functools import cached_property

from pex.analysis.events.defaults import SUMMARIES, summaries
from pex.analysis.heap.margins import MARGINS
from pex.analysis.listing.listing import Report
from pex.analysis.listing.rows import Field, Fields, Row, Rows
from pex.analysis.query.columns import find_column
from pex.analysis.query.platforms import PLATFORM_LEVELS
from pex.analysis.query.query import Query
from pex.analysis.reports import build_report
from pex.analysis.stacks.margins import DEVIATIONS, MARGIN_OF
from pex.analysis.stacks.requests import has_requests
from pex.model.collection import Collection
from pex.model.errors import PexError
from pex.model.events.kinds import EventKind
from pex.model.metrics import Metric, Time, Unit, declared

TYPES = ("stats", "profile", "svc", "sql", "requests", "waits", "task", *SUMMARIES)
GROUPINGS = (
    "program",
    "module",
    "class",
    "procedure",
    "statement",
    "job",
    "host",
    "file",
    "peer",
    "database",
    *PLATFORM_LEVELS,
)
_DEFAULT_METRICS = {"stats": "cpu", "heap": "bytes"}
_OF_ONE_CALL = ("p50_us", "p99_us", "max_us", "mean_", "repeats")


@dataclass(frozen=True)
class Run:
    collection: Collection
    type: str
    report: Report
    metric: str
    """The column that is compared."""
    rows: list[Row]
    """Where the compared column has margins or is sampled, each row also has the `variance` that chance gives it."""
    heap_sample_bytes: int = 0
    """If the heap is compared, the larger of the two runs' mean bytes between samples."""

    @property
    def columns(self) -> Fields:
        return self.report.listing.fields

    @property
    def field(self) -> Field:
        return self.columns[self.metric]

    @property
    def prefix(self) -> str:
        """The start of the column's name, which says whose figures it takes in."""
        return next(filter(self.metric.startswith, ("inline_", "cum_", "charged_", "")))

    @cached_property
    def declared(self) -> Metric:
        """A column that only its report declares has little more than its unit."""
        column = self.metric.removeprefix(self.prefix)
        time = Time.ELAPSED if column == "latency_us" else Time.NONE
        metric = {each.column: each for each in declared()}.get(column) or Metric(
            column, self.field.unit or Unit.COUNT, "", is_peak=self.is_of_one_call, time=time
        )
        one_sample = self.heap_sample_bytes if metric.unit is Unit.BYTES else min(self.heap_sample_bytes, 1)
        return replace(metric, noise=one_sample) if one_sample > metric.noise else metric

    @property
    def is_of_one_call(self) -> bool:
        """Whether the figures are those of a single call or request, so that rows have no sum."""
        return self.metric.startswith(_OF_ONE_CALL)


def column_sum(rows: list[Row], column: str) -> float:
    return sum(row.get(column) or 0 for row in rows)


def read_runs(base: Collection, new: Collection, asked: Query, metric: str | None) -> tuple[Run, Run]:
    """Without --type, the report is the first that both collections have and that has the metric."""
    of_new = _types(new)
    types = [asked.type] if asked.type else [name for name in _types(base) if name in of_new]
    if not asked.type and set(types) == {"task"} != {*of_new, *_types(base)}:
        raise PexError(
            f"{base.name} ({base.definition}) and {new.name} ({new.definition}) did not measure the same things. "
            "Collect both with one definition, or compare their jobs with --type task."
        )
    if not asked.type and str(metric).endswith("sql_calls"):
        types = ["requests"]
    if "heap" in types and metric is None and are_snapshots(base, new) and not asked.requests:
        types = ["heap"]
    if metric == "count" and "svc" in types:  # In other reports, `count` is another word for samples.
        types = ["svc"]
    refusals = []
    for name in types:
        by = asked.by or ("procedure",) * (name in SUMMARIES)
        query, word = replace(asked, type=name, view="flat", by=by), metric
        if name == "heap" and are_snapshots(base, new):
            query = query if asked.by else replace(query, by=("statement",), charge_back=True)
            word = metric or "unfreed_bytes"
        try:
            if (asked.charge_back or "statement" in asked.by) and name != "heap":
                raise PexError("--by statement and --charge-back compare only the heap. Add --type heap.")
            before = _run(base, query, word)
            after = _run(new, query, before.metric)
            every = max((each.heap.sample_bytes for each in (base, new) if each.heap and name == "heap"), default=0)
            return replace(before, heap_sample_bytes=every), replace(after, heap_sample_bytes=every)
        except PexError as refusal:
            refusals.append(refusal)
    raise refusals[0]


def are_snapshots(base: Collection, new: Collection) -> bool:
    """Whether both have the heap of one session, at two of its moments."""
    is_same = (base.started, base.machine.host) == (new.started, new.machine.host) and not (base.origins or new.origins)
    return bool(is_same and base.heap and new.heap and base.elapsed_ns != new.elapsed_ns)


def _types(collection: Collection) -> list[str]:
    trace, profile = collection.trace, collection.profile
    of_calls = ["stats"] * collection.has_calls
    of_events = summaries(trace) if trace else []
    found = of_events + of_calls if trace and EventKind.CALL not in trace.kinds else of_calls + of_events
    if profile:
        found += ["profile", *["svc"] * bool(profile.system_calls.method)]
    if collection.heap and not trace:
        found.insert(len(found) if profile or has_requests(collection) else 0, "heap")
    return [*found, "task"]


def _run(collection: Collection, query: Query, word: str | None) -> Run:
    report = build_report(collection, query)
    listing = report.listing
    figures = [name for name, field in listing.fields.items() if field.unit is not None]
    word = word or _DEFAULT_METRICS.get(str(query.type), listing.default_sort)
    metric = find_column("--metric", word, figures, listing.default_sort)
    has_groups = "cum_calls" in figures  # Some rows only group others, and have no calls or figures of their own.
    if metric == "calls" and has_groups and listing.default_sort.startswith("cum_"):
        metric = "cum_calls"
    known = listing.fields[metric].known
    if metric in listing.unmeasured or (len(listing) and known is not None and not known.any()):
        why = listing.unmeasured.get(metric, "it was not measured. Choose another")
        raise PexError(f"--metric {metric} has no figures in {collection.name}: {why}.")
    if metric.startswith("cum_") and not collection.hierarchical and known is not None and not known.all():
        raise PexError(f'--metric {metric} needs call paths here. Collect with dtaorg = "*HIER", as CALLTREE does.')
    fields = report.rows.fields
    if (margin := fields.get(MARGIN_OF.get(metric, ""))) and margin.chance is not None:
        fields = {**fields, "variance": Field((margin.chance / 1000 / DEVIATIONS) ** 2)}
    prefix = "cum_" * metric.startswith("cum_")
    if query.type == "heap" and (margin := fields.get(prefix + MARGINS.get(metric.removeprefix(prefix), "none"))):
        fields = {**fields, "variance": Field((margin.values / DEVIATIONS) ** 2)}
    if collection.profile and query.type in ("requests", "waits") and fields[metric].unit is Unit.NANOSECONDS:
        fields = {**fields, "variance": Field(fields[metric].values / 1e6 * collection.profile.interval_ns)}
    rows = [row for row in Rows(fields, report.rows.order) if row[metric] is not None]
    if has_groups and metric.startswith("inline_"):
        rows = [row for row in rows if row[metric] or row["calls"] is not None]
    return Run(collection, str(query.type), report, metric, rows)
