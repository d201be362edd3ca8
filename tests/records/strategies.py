"""Hypothesis strategies for every collection that the model allows."""

from datetime import datetime, timedelta, timezone

from hypothesis import strategies as st

from pex.model.collection import Collection, Machine
from pex.model.columns import NONE
from pex.model.job import Job, Method, Thread
from pex.model.metrics import JOB_METRICS, PROCEDURE_METRICS
from pex.model.native import NativeObject, SkippedFunction
from pex.model.speed import Speed
from pex.model.stacks import StackTable
from pex.model.symbol import Symbol, SymbolKind
from tests.records.examples import column

texts = st.text(st.characters(exclude_categories=()), max_size=6) | st.sampled_from(["\0", "\udcff", "ÿ", "ß" * 9])
words = st.integers(0, 2**32 - 2)
longs = st.integers(0, 2**63 - 1)
figures = st.sampled_from([0, 1, 2**32 - 1, 2**32]) | st.integers(0, 2**59)
usages = st.dictionaries(st.sampled_from([metric.name for metric in JOB_METRICS]), figures, max_size=4)
measured = st.sets(st.sampled_from([metric.name for metric in PROCEDURE_METRICS])).map(sorted)
zones = st.timedeltas(timedelta(hours=-23), timedelta(hours=23)).map(timezone)
moments = st.datetimes(datetime(1900, 1, 3), datetime(2899, 12, 31), timezones=zones)
machines = st.builds(Machine, texts, texts, texts, texts, words, longs)
symbols = st.builds(Symbol, st.sampled_from(SymbolKind), texts, texts, texts, st.none() | texts, st.none() | words)
native_objects = st.builds(NativeObject, texts, texts, texts, words)


def job(place):
    parent = st.sampled_from([None, *range(place)])
    ending = (st.booleans(), st.none() | words, st.none() | st.integers(0, 64))
    return st.builds(Job, words, texts, texts, texts, st.sampled_from(Method), longs, parent, texts, *ending, usages)


@st.composite
def calls(draw, rows, symbol_count, thread_count, *, cumulative):
    def values(strategy):
        return column(*(draw(strategy) for _ in range(rows)))

    names = draw(measured)
    counts = {"calls": values(figures), "calls_made": values(figures), "unfinished": values(words)} if rows else {}
    return StackTable(
        location=values(st.integers(0, max(symbol_count - 1, 0))),
        thread=values(st.integers(NONE, thread_count - 1)),
        parent=values(st.just(NONE)),
        metrics=counts | {name: values(figures) for name in names},
        cumulative={name: values(figures) for name in names if cumulative},
    )


@st.composite
def collections(draw):
    jobs = [draw(job(place)) for place in range(draw(st.integers(0, 3)))]
    thread = st.builds(Thread, st.integers(0, max(len(jobs) - 1, 0)), st.none() | words, texts, usages)
    threads = draw(st.lists(thread, max_size=3)) if jobs else []
    names = draw(st.lists(symbols, max_size=3))
    objects = draw(st.lists(native_objects, max_size=3))
    skipped = st.builds(SkippedFunction, st.integers(0, max(len(objects) - 1, 0)), texts, longs, texts)
    hierarchical = draw(st.booleans())
    sizes = st.integers(0, 5 if names else 0)

    tree = draw(calls(draw(sizes) * hierarchical, len(names), len(threads), cumulative=False))
    tree.parent = column(*(draw(st.integers(NONE, row - 1)) for row in range(len(tree))))
    for row, parent in enumerate(tree.parent):
        if parent != NONE:
            tree.thread[row] = tree.thread[parent]

    return Collection(
        name=draw(texts),
        type=draw(st.sampled_from(["*STATS", "*PROFILE", "*TRACE"])),
        definition=draw(texts),
        definition_text=draw(texts),
        command=draw(texts),
        machine=draw(machines),
        pex_version=draw(texts),
        started=draw(moments),
        elapsed_ns=draw(longs),
        hierarchical=hierarchical,
        merge_jobs=draw(st.booleans()),
        overhead_removed_ns=draw(st.none() | longs),
        lost=draw(longs),
        intact=draw(st.booleans()),
        warnings=draw(st.lists(texts, max_size=3)),
        command_status=draw(st.none() | words),
        speed=draw(st.none() | st.builds(Speed, *[st.integers(1, 2**63 - 1)] * 3)),
        jobs=jobs,
        threads=threads,
        symbols=names,
        objects=objects,
        skipped=draw(st.lists(skipped, max_size=3)) if objects else [],
        tree=tree,
        procedures=draw(calls(draw(sizes), len(names), len(threads), cumulative=True)),
    )
