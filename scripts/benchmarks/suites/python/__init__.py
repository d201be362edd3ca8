"""*STATS on Python programs: what it costs in time and memory, and whether its figures are true."""

from benchmarks.suites.python import cost, memory, truth

PARTS = {"cost": cost.measure, "truth": truth.measure, "memory": memory.measure}
