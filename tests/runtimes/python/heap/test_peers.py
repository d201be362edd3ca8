"""Python's heap, held against tracemalloc and memray."""

import json
import sys
from collections import Counter

import pytest

from tests.runtimes.python.heap.heaps import PROGRAMS, below, heap_paths

RECORDS = PROGRAMS / "keeps_records.py"
OWN_PROCEDURES = ("Order.__init__", "parse", "work", "spike")


def by_line(paths, *figures):
    totals = {}
    for path, each in paths.items():
        if path[-1][0] in OWN_PROCEDURES:
            totals.setdefault(path[-1][1], Counter()).update(each)
    return {line: [each[figure] for figure in figures] for line, each in totals.items() if each[figures[0]]}


def test_each_line_holds_what_tracemalloc_finds(pex, python):
    """tracemalloc runs in a session with no hooks, so that it finds the free lists closed too."""
    pex.collect(python, "-S", RECORDS, "lines.json", definition=pex.define(type="*PROFILE", heap=True))
    theirs = {int(line): each for line, each in json.loads((pex.cwd / "lines.json").read_text()).items()}
    paths = heap_paths(pex.collect(python, "-S", RECORDS, definition="MEMORY").collection)
    ours = by_line(paths, "unfreed_blocks", "unfreed_bytes")
    assert len(ours) >= 6
    assert ours == {line: theirs.get(line) for line in ours}
    assert all(size < 1000 for line, (_, size) in theirs.items() if line not in ours)


@pytest.mark.slow
def test_the_peak_and_the_bytes_are_memrays(pex):
    """memray does not see objects come off the free lists, which hold at most 2,000 tuples and 100 of the others."""
    memray = pytest.importorskip("memray")
    pex.plainly(sys.executable, "-m", "memray", "run", "--trace-python-allocators", "-o", "memray.bin", RECORDS)
    paths = heap_paths(pex.collect(sys.executable, RECORDS, definition="MEMORY").collection)

    def theirs(records, procedure):
        return sum(each.size for each in records if procedure in [name for name, *_ in each.stack_trace()])

    with memray.FileReader(pex.cwd / "memray.bin") as reader:
        assert below(paths, "spike")["peak_bytes"] == pytest.approx(
            theirs(reader.get_high_watermark_allocation_records(), "spike"), abs=100
        )
        assert below(paths, "work")["bytes"] == pytest.approx(
            theirs((each for each in reader.get_allocation_records() if is_request(memray, each)), "work"), abs=200_000
        )


def is_request(memray, record):
    kinds = memray.AllocatorType
    return record.allocator in (kinds.PYMALLOC_MALLOC, kinds.PYMALLOC_CALLOC, kinds.PYMALLOC_REALLOC)
