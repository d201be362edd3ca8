"""Whatever the sampler's file holds, it is read, and what passes as sound has no index that leads nowhere."""

import random

from pex.abi.store import FIRST_CODE, JobEntry, NodeEntry, StoreHeader, ThreadEntry, TimedSampleEntry
from pex.recorder.validation import read_sound_store

INTERVAL_NS = 1000
TABLES = [
    bytes(JobEntry(pid=7, own_pid=7)),
    bytes(ThreadEntry(tid=7, intervals=3)),
    b"",
    bytes(NodeEntry(parent=-1)) + bytes(NodeEntry(parent=0, metrics=(2, 0))),
    bytes(TimedSampleEntry(10, 1, 1)),
]


def test_scribbles(tmp_path):
    header, dice, verdicts = StoreHeader(interval_ns=INTERVAL_NS), random.Random(1), []
    start = len(bytes(header))
    for place, table in zip(header.tables, TABLES, strict=True):
        place.start, place.used = start, len(table)
        start += len(table)
    for turn in range(300):
        content = bytearray(bytes(header) + b"".join(TABLES))
        for _ in range(turn % 6):
            content[dice.randrange(len(content))] = dice.choice([1, 2, 0x80, 0xFF])
        (tmp_path / "samples").write_bytes(content)
        store = read_sound_store(tmp_path / "samples", INTERVAL_NS)
        verdicts.append(not store.is_damaged)
        if verdicts[-1]:
            for number, (parent, thread, code_id, *_) in enumerate(store.nodes.tolist()):
                assert (-1 <= parent < number, thread < len(store.threads)) == (True, True)
                assert code_id < FIRST_CODE + len(store.codes)
            assert all(node < len(store.nodes) for node in store.timed_samples["node"])
    assert (all(verdicts[::6]), all(verdicts)) == (True, False)
