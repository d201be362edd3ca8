"""*PROFILE at 1 ms: its cost beside py-spy, perf and strace, and whether its shares are true."""

from benchmarks.suites.profile import agreement, native_cost, python_cost, split, system_calls

PARTS = {
    "python": python_cost.measure,
    "py-spy": python_cost.measure_py_spy,
    "native": native_cost.measure,
    "split": split.measure,
    "loaded": split.measure_loaded,
    "agreement": agreement.measure,
    "svc": system_calls.measure,
}
