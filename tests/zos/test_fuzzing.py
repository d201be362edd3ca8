"""Whatever a dump or a collection holds, reading it and reporting on it gives a result or a `PexError`."""

import random

import pytest

from tests.damage import DUMPS, RECORDS, try_collection, try_dump
from tests.records import forge
from tests.records.examples import File, small
from tests.zos import made


def mutated(data, dice, start=0):
    """Most edits hit bytes that are not zero, since those are the ones in use."""
    spoilt, used = bytearray(data), [at for at in range(start, len(data)) if data[at]] or [len(data) - 1]
    for _ in range(dice.randint(1, 4)):
        at = max(start, dice.choice(used) - dice.randrange(3))
        spoilt[at : at + 1] = bytes([dice.choice([0, 1, 0x7F, 0xFF, dice.randrange(256)])])
    return bytes(spoilt)


@pytest.mark.parametrize("framing", range(len(DUMPS)))
def test_dumps(tmp_path, framing):
    dice, file = random.Random(framing), File(tmp_path)
    cuts = [dice.choice([None, dice.randrange(len(DUMPS[framing]))]) for _ in range(50)]
    assert {try_dump(mutated(DUMPS[framing], dice)[:cut], file) for cut in cuts} == {True, False}


@pytest.mark.parametrize("collection", [small(), made.imported(*RECORDS)], ids=["collected", "imported"])
def test_collections(tmp_path, collection):
    dice, file, outcomes = random.Random(1), File(tmp_path), set()
    whole = forge.split(file.bytes_of(collection))
    for _ in range(150):
        records, place = list(whole), dice.randrange(len(whole))
        records[place] = mutated(records[place], dice, start=28)
        outcomes.add(try_collection(records, file))
    assert outcomes == {True, False}
