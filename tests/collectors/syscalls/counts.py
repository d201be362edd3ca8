"""Counts of system calls by name, from pex and from strace."""

from collections import Counter

from tests.runtimes.native.toolchain import need

BY_TIMING = ("futex",)
"""Whether a join has to wait differs from run to run."""


def counted(outcome, *options):
    return {row["svc"]: row["count"] for row in outcome.rows("--type", "svc", *options)}


def by_strace(pex, *command):
    assert pex.plainly(need("strace"), "-f", "-c", "-U", "name,calls", "-o", "strace.txt", *command).returncode == 0
    rows = map(str.split, (pex.cwd / "strace.txt").read_text().splitlines()[2:-2])
    return Counter({name: int(count) for name, count in rows})


def steady(counts):
    return Counter({name: count for name, count in counts.items() if name not in BY_TIMING})
