"""*STATS on large programs of others: whether their times are true, and how long they take to prepare."""

from benchmarks.suites.real import compiler, cpu, first_start

PARTS = {
    "cpu": cpu.measure,
    "compiler": compiler.measure,
    "rustc": first_start.measure_rustc,
    "postgresql": first_start.measure_postgresql,
}
