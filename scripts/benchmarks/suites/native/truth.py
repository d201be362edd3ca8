"""Whether each shape of native call gets the share of the CPU that it has with no profiler."""

from collections.abc import Iterator
from functools import partial

from benchmarks.bench import Bench
from benchmarks.lockstep import Contender
from benchmarks.page import Section
from benchmarks.shares import shares
from benchmarks.suites.native import tools
from benchmarks.suites.native.shapes import SHAPES, shapes_command
from benchmarks.suites.native.tools import CALLGRIND, UFTRACE

BODY_SIZES = {1: "C, calls of about 10 cycles", 5: "C, calls of about 50 cycles"}
FEWER = 50


def measure(bench: Bench) -> Iterator[Section]:
    note = f"uftrace has only elapsed time and callgrind only instructions, and both do 1/{FEWER} of the work. "
    for body_size, subject in BODY_SIZES.items():
        command = shapes_command(bench, body_size)
        callgrind = tools.under_callgrind(command, *tools.UNCOMPRESSED)
        peers = {
            UFTRACE: (Contender(tools.under_uftrace(bench, command), FEWER), partial(tools.uftrace_seconds, bench)),
            CALLGRIND: (Contender(callgrind, FEWER), partial(tools.callgrind_instructions, bench)),
        }
        yield shares(bench, subject, command, list(SHAPES), peers, note + tools.versions(bench))
