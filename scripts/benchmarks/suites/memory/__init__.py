"""The heap: its cost beside memray and heaptrack, sampling it, its size, and the speed of its report."""

from benchmarks.suites.memory import long_runs, native_cost, python_cost, shares

PARTS = {
    "python": python_cost.measure,
    "native": native_cost.measure,
    "shares": shares.measure,
    "size": long_runs.measure_size,
    "report": long_runs.measure_report,
}
