"""Callgrind's count of how often each instruction ran.

A function's first instruction runs once for each call. Callgrind's own count of calls is of less use: without symbols
it takes a tail call for a jump within one function.
"""

import subprocess
from collections import Counter, defaultdict

from tests.runtimes.native.toolchain import need

_OPTIONS = "--tool=callgrind --dump-instr=yes --dump-line=no --compress-pos=no --compress-strings=no --skip-plt=no"


def executions(command, folder):
    """By object's path, and then by address."""
    output = folder / "callgrind.out"
    arguments = [need("valgrind"), *_OPTIONS.split(), f"--callgrind-out-file={output}", *command]
    subprocess.run(arguments, cwd=folder, check=True, stdin=subprocess.DEVNULL, capture_output=True)
    counts, current = defaultdict(Counter), None
    lines = iter(output.read_text(errors="replace").splitlines())
    for line in lines:
        if line.startswith("ob="):
            current = counts[line[3:]]
        elif line.startswith("calls="):
            next(lines)  # What the call cost.
        elif line.startswith("0x"):
            address, *count = line.split()
            current[int(address, 16)] += sum(map(int, count))
    return counts
