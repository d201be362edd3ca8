"""*STATS on native programs: its cost for each call and at the start, its reach, its size and its truth."""

from benchmarks.suites.native import cost, patched, prepare, size, truth

PARTS = {
    "cost": cost.measure,
    "truth": truth.measure,
    "patched": patched.measure,
    "prepare": prepare.measure,
    "size": size.measure,
}
