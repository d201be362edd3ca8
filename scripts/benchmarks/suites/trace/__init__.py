"""*TRACE: its cost beside VizTracer, uftrace and memray, its size, and the speed of its reports."""

from benchmarks.suites.trace import heap, native_calls, python_calls, reading

PARTS = {
    "python": python_calls.measure,
    "native": native_calls.measure,
    "heap": heap.measure,
    "reading": reading.measure,
}
