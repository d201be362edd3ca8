"""*STATS on thousands of short jobs."""

from benchmarks.suites.jobs import cost

PARTS = {"cost": cost.measure}
