"""A file with right checksums and wrong contents never becomes a collection that breaks the model's rules."""

import random
import tracemalloc

import pytest

from pex.model.columns import NONE
from pex.model.errors import PexError
from tests.records import forge
from tests.records.examples import small


@pytest.fixture(scope="module")
def data(file):
    return file.bytes_of(small())


@pytest.mark.parametrize(
    ("subtype", "section", "entry", "offset", "value", "reason"),
    [
        (forge.TREE, 0, 1, 0, (2).to_bytes(4), "parent is not an earlier row"),
        (forge.TREE, 0, 1, 0, (9).to_bytes(4), "parents"),
        (forge.TREE, 0, 2, 0, (1).to_bytes(4), "another thread"),
        (forge.TREE, 0, 0, 4, (0).to_bytes(4), "symbols"),
        (forge.TREE, 0, 0, 4, (3).to_bytes(4), "symbols"),
        (forge.TREE, 0, 2, 8, (3).to_bytes(4), "threads"),
        (forge.TREE, 0, 0, 12, (2**63).to_bytes(8), "calls"),
        (forge.TREE, 0, 0, 12, (2**63 - 1).to_bytes(8), "add up"),
        (forge.TREE, 1, 0, 0, (999).to_bytes(4), "no text 999"),
        (forge.TREE, 2, 0, 0, (3).to_bytes(2), "no row"),
        (forge.TREE, 2, 0, 2, (3).to_bytes(2), "no column"),
        (forge.TREE, 3, 0, 4, (2**64 - 1).to_bytes(8), "too large"),
        (forge.TREE, 3, 0, 4, (2**63 - 1).to_bytes(8), "add up"),
        (forge.PROCEDURES, 3, 1, 4, (2**63 - 1).to_bytes(8), "add up"),
        (forge.PROCEDURES, 0, 0, 0, (3).to_bytes(4), "symbols"),
        (forge.THREADS, 0, 0, 0, (0).to_bytes(4), "jobs"),
        (forge.THREADS, 0, 0, 0, (3).to_bytes(4), "jobs"),
        (forge.JOBS, 0, 1, 42, (2).to_bytes(4), "not an earlier job"),
        (forge.JOBS, 3, 0, 4, (2**63 - 1).to_bytes(8), "add up"),
        (forge.SYMBOLS, 0, 0, 0, b"\x63", "kind.* 99"),
        (forge.TEXTS, 0, 0, 0, b"\xc0", "UTF-8"),
        (forge.COLLECTION, 0, 0, 16, b"\xff", "clock"),
        (forge.COLLECTION, 0, 0, 32, b"\x01", "offset from UTC"),
        (forge.COLLECTION, 0, 0, 84, b"\0", "flat collection has a call tree"),
        (forge.COLLECTION, 0, 0, 86, b"\2", "intact"),
        (forge.START, 0, 0, 0, bytes(2), "no format version 0"),
    ],
)
def test_a_broken_rule_is_named(file, data, subtype, section, entry, offset, value, reason):
    with pytest.raises(PexError, match=f"not a valid collection: .*{reason}"):
        file.read(forge.patched(data, subtype, section, entry, offset, value))


@pytest.mark.parametrize("missing", [forge.START, forge.TEXTS, forge.MACHINES, forge.COLLECTION, forge.SYMBOLS])
def test_a_table_that_is_needed_is_missing(file, data, missing):
    with pytest.raises(PexError, match="not a valid collection"):
        file.read(forge.sealed([record for record in forge.split(data) if forge.subtype(record) != missing]))


def test_columns_that_change_within_a_table(file, data):
    records = forge.split(data)
    tree = next(record for record in records if forge.subtype(record) == forge.TREE)
    rows, columns, *_ = forge.sections(tree)
    records.insert(-1, forge.rebuilt(tree, [rows, columns[:1]]))
    with pytest.raises(PexError, match="same columns"):
        file.read(forge.sealed(records))


def test_thousands_of_columns_do_not_multiply_memory(file, data):
    wide = forge.edited(data, forge.TREE, lambda found: [found[0][:1] * 500, [(1).to_bytes(4)] * 4000])
    tracemalloc.start()
    try:
        assert len(file.read(wide).tree) == 500
        assert tracemalloc.get_traced_memory()[1] < 30 * len(wide)
    finally:
        tracemalloc.stop()


def assert_keeps_the_rules(collection):
    tree, procedures = collection.tree, collection.procedures
    assert all(job.parent is None or 0 <= job.parent < place for place, job in enumerate(collection.jobs))
    assert all(thread.job in range(len(collection.jobs)) for thread in collection.threads)
    assert all(figure >= 0 for owner in collection.jobs + collection.threads for figure in owner.usage.values())
    for row, parent in enumerate(tree.parent):
        assert parent == NONE or (0 <= parent < row and tree.thread[parent] == tree.thread[row])
    for table, more in ((tree, {}), (procedures, procedures.cumulative)):
        assert set(table.location.tolist()) <= set(range(len(collection.symbols)))
        assert set(table.thread.tolist()) <= set(range(NONE, len(collection.threads)))
        for figures in (
            table["calls"],
            table["calls_made"],
            table["unfinished"],
            *table.metrics.values(),
            *more.values(),
        ):
            assert len(figures) == len(table)
            assert (figures >= 0).all() and (figures.cumsum() >= 0).all()


def test_random_edits_behind_right_checksums(file, data):
    dice = random.Random(2)
    opened = refused = 0
    for _ in range(1500):
        records = [bytearray(record) for record in forge.split(data)]
        for record in dice.sample(records, dice.randint(1, 2)):
            record[dice.randrange(22, len(record))] = dice.choice([0, 1, 2, 3, 0x7F, 0x80, 0xFF, dice.randrange(256)])
        try:
            collection = file.read(forge.sealed(records))
        except PexError:
            refused += 1
        else:
            assert_keeps_the_rules(collection)
            opened += 1
    assert min(opened, refused) > 300
