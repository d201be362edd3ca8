"""The requests report on samples, which tell where requests spent their time and not how many there were."""

from dataclasses import replace

from pex.analysis.listing.listing import Finding, Listing, Priority, TableColumn
from pex.analysis.listing.rows import Field
from pex.analysis.query.query import Query
from pex.analysis.samples.times import as_call_tree
from pex.analysis.services.requests import requests_listing
from pex.model.collection import Collection
from pex.model.metrics import AWAIT, ELAPSED, Unit
from pex.runtimes.languages import language_of

_COUNTED = ("calls", "unfinished", "latency_us", "mean_us", "p50_us", "p99_us", "max_us")
_NOT_COUNTED = "samples cannot tell one request from the next. Collect with SERVICE"
_HIDDEN = (
    "samples did not see the suspended tasks of {}, so a request's total lacks the time that it waited in them, and the"
    " slowest may not come first. Collect with SERVICE for that."
)
_SHOWN = [
    TableColumn("sampled_us", "total"),
    TableColumn("cpu_us", "CPU"),
    TableColumn("wait_us", "wait", Priority.HIGH, hide_if_empty=True),
    TableColumn("await_us", "await", Priority.HIGH, hide_if_empty=True),
]


def _with_all_time_awaited(calls: Collection) -> Collection:
    """A request lasts as long as its own task runs or awaits. Its other tasks and its pools work meanwhile, and await
    time is the one figure whose sums leave those out."""
    tree = calls.tree
    metrics = tree.metrics | {AWAIT.name: tree[AWAIT.name] + tree[ELAPSED.name]}
    return replace(calls, tree=replace(tree, metrics=metrics))


def sampled_requests_listing(collection: Collection, query: Query) -> Listing:
    calls = as_call_tree(collection)
    listing = requests_listing(calls, query)
    fields = listing.fields
    sampled = requests_listing(_with_all_time_awaited(calls), query).fields["await_us"].values
    fields |= {name: Field.absent(len(sampled), fields[name].unit or Unit.COUNT) for name in _COUNTED}
    fields["sampled_us"] = Field(sampled, Unit.NANOSECONDS, total=int(sampled.sum()))
    suspects = () if calls.tree[AWAIT.name].any() else collection.symbols
    hiding = sorted({each.program for each in suspects if language_of(each.kind).hides_tasks(each)})
    if hiding:
        fields["await_us"] = Field.absent(len(sampled), Unit.NANOSECONDS)
    return replace(
        listing,
        findings=[Finding("Not measured", (_HIDDEN.format(name),)) for name in hiding],
        default_sort="sampled_us",
        shown=[*_SHOWN, *(column for column in listing.shown if fields[column.name].unit is None)],
        additive=("sampled_us", *(name for name in listing.additive if name not in _COUNTED)),
        urgent=None,
        unmeasured=dict.fromkeys(_COUNTED, _NOT_COUNTED),
        meanings={"sampled_us": "sampled in requests"},
        if_empty="No sample was in a request.",
    )
