"""*TRACE: its cost beside VizTracer and uftrace, its size, and the speed of its reports."""

from benchmarks.suites.trace import native_calls, python_calls, reading

PARTS = {
    "python": python_calls.measure,
    "native": native_calls.measure,
    "reading": reading.measure,
}
