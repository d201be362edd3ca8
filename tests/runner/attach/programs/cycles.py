"""Attaches to a process and stops again, many times, without paying for pex's start-up each time."""

import sys
import time

from click.testing import CliRunner

from pex.cli.main import pex

pid, wanted = sys.argv[1], int(sys.argv[2])
joined, deadline = 0, time.monotonic() + 60
while joined < wanted and time.monotonic() < deadline:
    started = CliRunner().invoke(pex, ["start", "CYCLE", "CALLTREE", "--pid", pid], catch_exceptions=False)
    CliRunner().invoke(pex, ["stop", "CYCLE", "--discard"], catch_exceptions=False)
    joined += "Joined pid" in started.stderr
print(joined)
