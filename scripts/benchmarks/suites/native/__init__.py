"""*STATS on native programs: its cost for each call and at the start, its reach, its size and its truth."""

from benchmarks.suites.native import calls, patched, prepare, size, truth

PARTS = {
    "calls": calls.measure,
    "truth": truth.measure,
    "patched": patched.measure,
    "prepare": prepare.measure,
    "size": size.measure,
}
