"""*STATS on Python programs: what it costs in time and memory, and whether its figures are true."""

from benchmarks.suites.python import calls, command, memory, truth, waits

PARTS = {
    "calls": calls.measure,
    "builtins": calls.measure_others,
    "truth": truth.measure,
    "waits": waits.measure,
    "command": command.measure,
    "memory": memory.measure,
}
