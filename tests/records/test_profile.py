"""A profile comes back as it was written, and a spoilt one is treated as spoilt call statistics are."""

import dataclasses
import random

import numpy as np
import pytest

from pex.model.columns import NONE
from pex.model.errors import PexError
from pex.model.samples.code import Extent, Image, Location, SourceFile
from pex.model.samples.profile import Profile, SystemCalls, TimedSamples
from pex.model.stacks import StackTable
from pex.records.schema import profile_subtypes as subtypes
from tests.analysis.build import sampled_stacks
from tests.records import forge
from tests.records.examples import assert_start_of, column, plain, small


def sampled():
    profile = Profile(
        interval_ns=100_000,
        whole_stacks=True,
        method="a timer",
        readings=2**33,
        discarded=4,
        images=[Image("pay", "/bin/pay", False, "ab", "cd", 0, 2**40, "Build with -g."), Image("", "", True)],
        sources=[
            SourceFile("/gone.c", "", {}, "It moved.", "0f", 2**60),
            SourceFile("/\udcff.c", "ef", {7: "\tя;", 8: ""}),
        ],
        locations=[Location(0, 1, 7, 0, 0, 5, "call 0x10", "MAIN-PARA", True, True), Location(1)],
        extents=[Extent("pay", "tax.c", 0, 0, 99, 1, 7, 8), Extent("pay", "idle.c")],
        stacks=sampled_stacks(
            column(0, 1, 1), column(0, 0, NONE), column(NONE, 0, NONE), column(0, 2**33, 1), column(5, 0, 0)
        ),
        timed_samples=TimedSamples(column(0, 2**40), column(1, 0), column(2**33, 5), column(0, 1)),
        system_calls=SystemCalls("a filter", True, ["read", "openat"], column(1, 0), column(0, 2), column(2**34, 1)),
    )
    return dataclasses.replace(small(), type="*PROFILE", tree=StackTable(), procedures=StackTable(), profile=profile)


@pytest.fixture(scope="module")
def data(file):
    return file.bytes_of(sampled())


def test_every_field_comes_back(file, data):
    assert plain(file.read(data)) == plain(sampled())


def test_a_profile_without_samples(file):
    collection = dataclasses.replace(sampled(), profile=Profile(1_000_000, False, "", 0))
    assert plain(file.round_trip(collection)) == plain(collection)


@pytest.mark.parametrize(
    ("model", "subtype", "elsewhere"),
    [
        (Profile, subtypes.PROFILE, "images sources locations extents stacks timed_samples system_calls node_rows"),
        (SystemCalls, subtypes.CALLS, "method exact names"),
        (Image, subtypes.IMAGES, ""),
        (SourceFile, subtypes.SOURCES, "lines"),
        (Extent, subtypes.EXTENTS, ""),
        (Location, subtypes.LOCATIONS, ""),
        (TimedSamples, subtypes.TIMED_SAMPLES, ""),
    ],
)
def test_every_field_of_the_model_is_declared(model, subtype, elsewhere):
    declared = {field.name for field in subtype.sections[0].fields}
    assert declared | set(elsewhere.split()) == {field.name for field in dataclasses.fields(model)}


def test_many_stacks_are_compact(file):
    collection, rows = sampled(), np.arange(200_000)
    collection.profile.stacks = sampled_stacks(rows % 2, rows * 0, rows - 1, rows % 2 * 7, rows * 0)
    assert np.array_equal(file.round_trip(collection).profile.stacks["samples"], rows % 2 * 7)
    assert file.path.stat().st_size < 17 * len(rows)


def test_cut_in_every_record(file, data):
    ends = np.cumsum([len(record) for record in forge.split(data)]).tolist()
    found = [file.read(data[: end - 1]) for end in ends if end > forge.described_at(data)]
    assert all(not part.intact and "cut short" in part.warnings[-1] for part in found)
    assert found[0].profile is None
    assert plain(found[-1].profile) == plain(sampled().profile)
    for part in found:
        if part.profile:
            assert_start_of(plain(part.profile.stacks), plain(sampled().profile.stacks))


@pytest.mark.parametrize(
    ("subtype", "entry", "offset", "value", "reason"),
    [
        (subtypes.PROFILE, 0, 0, bytes(8), "interval"),
        (subtypes.STACKS, 1, 0, (2).to_bytes(4), "not an earlier row"),
        (subtypes.STACKS, 2, 0, (1).to_bytes(4), "another thread"),
        (subtypes.STACKS, 0, 4, (3).to_bytes(4), "stacks' places"),
        (subtypes.STACKS, 2, 8, (3).to_bytes(4), "stacks' threads"),
        (subtypes.LOCATIONS, 0, 0, (3).to_bytes(4), "places' symbols"),
        (subtypes.LOCATIONS, 0, 4, (3).to_bytes(4), "places' sources"),
        (subtypes.LOCATIONS, 0, 12, (3).to_bytes(4), "places' images"),
        (subtypes.LOCATIONS, 0, 16, (2**63).to_bytes(8), "places' ends"),
        (subtypes.EXTENTS, 0, 8, (3).to_bytes(4), "extents' symbols"),
        (subtypes.LINES, 0, 0, bytes(4), "no source file"),
        (subtypes.CALLS, 0, 0, (3).to_bytes(4), "system calls' names"),
        (subtypes.CALLS, 0, 4, bytes(4), "system calls' stacks"),
        (subtypes.CALLS, 0, 8, (2**63 - 1).to_bytes(8), "add up"),
        (subtypes.TIMED_SAMPLES, 0, 8, (4).to_bytes(4), "moments' stacks"),
        (subtypes.TIMED_SAMPLES, 0, 20, b"\14", "moments' states"),
    ],
)
def test_a_broken_rule_is_named(file, data, subtype, entry, offset, value, reason):
    with pytest.raises(PexError, match=f"not a valid collection: .*{reason}"):
        file.read(forge.patched(data, subtype.number, 0, entry, offset, value))


@pytest.mark.parametrize("missing", [subtypes.PROFILE, subtypes.SOURCES, subtypes.LOCATIONS, subtypes.STACKS])
def test_a_table_that_is_needed_is_missing(file, data, missing):
    with pytest.raises(PexError, match="not a valid collection"):
        file.read(forge.sealed([record for record in forge.split(data) if forge.subtype(record) != missing.number]))


def test_random_edits_behind_right_checksums_open_or_are_refused(file, data):
    dice, opened = random.Random(3), 0
    for _ in range(150):
        records = [bytearray(record) for record in forge.split(data)]
        record = dice.choice([record for record in records if forge.subtype(record) >= subtypes.PROFILE.number])
        record[dice.randrange(22, len(record))] = dice.choice([0, 1, 2, 3, 0x80, 0xFF])
        try:
            stacks = file.read(forge.sealed(records)).profile.stacks
        except PexError:
            continue
        assert len(stacks["samples"]) == len(stacks["wait_samples"]) == len(stacks)
        opened += 1
    assert 20 < opened < 130
