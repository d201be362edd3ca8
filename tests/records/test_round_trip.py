"""What is written is what is read, and what could not be read is not written."""

import dataclasses
import os
import stat
import threading
from datetime import UTC, datetime

import numpy as np
import pytest
from hypothesis import given, settings

from pex.model.collection import Collection, Machine, Origin
from pex.model.errors import PexError
from pex.model.forest import depths
from pex.model.job import Job, Method, Thread
from pex.model.native import NativeObject, SkippedFunction
from pex.model.speed import Speed
from pex.model.stacks import StackTable
from pex.model.symbol import Symbol, SymbolKind
from pex.records.reader import read_collection, read_summary
from pex.records.schema import subtypes
from pex.records.writer import write_collection
from tests.records import forge
from tests.records.examples import bare, column, large, plain, small
from tests.records.strategies import collections


@settings(max_examples=100)
@given(collection=collections())
def test_any_collection(file, collection):
    assert plain(file.round_trip(collection)) == plain(collection)


@pytest.mark.parametrize(
    ("model", "subtype", "elsewhere"),
    [
        (
            Collection,
            subtypes.COLLECTION,
            {"machine", "warnings", "jobs", "threads", "symbols", "tree", "procedures", "sql", "objects", "skipped"}
            | {"profile", "heap", "trace", "origins", "speed", "slowest"},
        ),
        (Origin, subtypes.ORIGINS, {"machine"}),
        (Speed, subtypes.SPEED, set()),
        (Machine, subtypes.MACHINES, set()),
        (Job, subtypes.JOBS, {"memory"}),
        (Thread, subtypes.THREADS, set()),
        (Symbol, subtypes.SYMBOLS, set()),
        (NativeObject, subtypes.OBJECTS, set()),
        (SkippedFunction, subtypes.SKIPPED, set()),
    ],
)
def test_every_field_of_the_model_is_declared(model, subtype, elsewhere):
    declared = {field.name for field in subtype.sections[0].fields if not field.copy_of}
    assert declared | set(subtype.metrics) | elsewhere == {field.name for field in dataclasses.fields(model)}


@pytest.mark.parametrize(
    "name",
    ["", "a\0b", "зарплата", "\udcff", "\udcc3\udca9", "\ud83d\ude00", "я😀" * 40_000],
    ids=["empty", "nul", "cyrillic", "bad byte", "escapes that spell UTF-8", "surrogate pair", "several records long"],
)
def test_names_are_lossless(file, name):
    collection = bare(name=name, command=name + "!", symbols=[Symbol(SymbolKind.PYTHON, name, "m", name + "?", name)])
    assert plain(file.round_trip(collection)) == plain(collection)


def test_a_text_may_end_anywhere_near_the_end_of_a_record(file):
    for length in range(32_710, 32_722):
        collection = bare(warnings=["w" * length, "я", ""])
        assert file.round_trip(collection).warnings == collection.warnings


def test_a_date_after_the_plain_tod_clock_has_wrapped(file):
    started = datetime(2043, 1, 1, 0, 0, 0, 1, UTC)
    assert file.round_trip(bare(started=started)).started == started


def test_a_tree_5000_deep(file):
    collection = large(5000, chain=True)
    found = file.round_trip(collection)
    assert depths(found.tree.parent).max() == 4999
    assert plain(found) == plain(collection)


def test_tables_of_many_records(file):
    collection = large(4000, busy=1)
    collection.tree.metrics["disk_bytes"] <<= 20
    collection.jobs = [
        Job(n, f"j{n}", "u", "c", Method.OUTSIDE, n, usage={"cpu": n} if n % 3 else {}) for n in range(3000)
    ]
    collection.objects = [NativeObject(f"lib{n}.so", f"/opt/lib{n}.so", f"{n:040x}", n) for n in range(3000)]
    collection.skipped = [SkippedFunction(n % 3000, f"f{n}", n << 30, "it is short") for n in range(5000)]
    collection.warnings = [f"Warning {n}." for n in range(9000)]
    assert plain(file.round_trip(collection)) == plain(collection)


def test_half_a_million_rows_are_exact_and_compact(file):
    collection = large(500_000)
    tree = file.round_trip(collection).tree
    assert np.array_equal(tree.parent, collection.tree.parent)
    assert all(np.array_equal(tree.metrics[name], figures) for name, figures in collection.tree.metrics.items())
    assert file.path.stat().st_size < 50 * len(tree)


def test_a_summary_needs_only_the_start_of_the_file(file):
    records = forge.split(file.bytes_of(small()))
    described = [forge.subtype(record) for record in records].index(forge.COLLECTION) + 1
    file.path.write_bytes(b"".join(records[:described]))
    expected = dataclasses.replace(small(), jobs=[], threads=[], symbols=[], tree=StackTable(), procedures=StackTable())
    assert plain(read_summary(file.path)) == plain(expected)


def test_through_a_pipe(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    writer = threading.Thread(target=write_collection, args=(large(5000), pipe), kwargs={"replace": False})
    writer.start()
    found = read_collection(pipe)
    writer.join()
    assert plain(found) == plain(large(5000))


def test_the_file_is_private_and_is_replaced_only_on_request(tmp_path):
    path = tmp_path / "a.pex"
    write_collection(bare(name="FIRST"), path, replace=False)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    with pytest.raises(PexError, match="--replace"):
        write_collection(bare(name="SECOND"), path, replace=False)
    assert read_summary(path).name == "FIRST"
    write_collection(bare(name="SECOND"), path, replace=True)
    assert read_summary(path).name == "SECOND"


@pytest.mark.parametrize(
    ("spoil", "named"),
    [
        (lambda c: setattr(c, "elapsed_ns", -1), "elapsed_ns"),
        (lambda c: setattr(c, "elapsed_ns", 1.5), "elapsed_ns"),
        (lambda c: setattr(c, "lost", 2**64), "lost"),
        (lambda c: setattr(c, "type", "*OTHER"), "type"),
        (lambda c: setattr(c, "started", datetime(2025, 1, 1)), "time zone"),
        (lambda c: setattr(c, "started", datetime(1899, 1, 1, tzinfo=UTC)), "years"),
        (lambda c: setattr(c.jobs[0], "pid", 2**32), "pid"),
        (lambda c: setattr(c.jobs[0], "exit_status", -1), "exit_status"),
        (lambda c: c.jobs[0].usage.update(cpu=-1), "cpu"),
        (lambda c: c.jobs[0].usage.update(colour=1), "colour"),
        (lambda c: c.tree.metrics.update(cpu=column(1, -1, 1)), "cpu"),
        (lambda c: c.skipped.append(SkippedFunction(0, "f", 1, "")), "skipped functions"),
        (lambda c: c.tree.metrics.update(cpu=column(1)), "for 3 rows"),
        (lambda c: c.tree.metrics.update(unfinished=column(0, 0, 2**32)), "unfinished"),
    ],
)
def test_what_would_not_come_back_is_refused_and_the_old_file_stays(tmp_path, spoil, named):
    path = tmp_path / "a.pex"
    path.write_bytes(b"old")
    collection = small()
    spoil(collection)
    with pytest.raises(PexError, match=named):
        write_collection(collection, path, replace=True)
    assert [entry.read_bytes() for entry in tmp_path.iterdir()] == [b"old"]
