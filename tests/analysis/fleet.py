"""Hand-built collections of several hosts."""

from dataclasses import replace

from pex.analysis.merge.collections import merge
from tests.analysis.build import call, collection
from tests.analysis.traces import event, traced


def payroll(scale=1, **more):
    tax = call("tax", calls=20 * scale, cpu=4 * scale)
    return collection(call("main", call("pay", tax, calls=10 * scale, cpu=10 * scale), cpu=scale), **more)


def events_of(**more):
    return traced(event("open", "main", "/a", took=1), event("read", "main load", "/a", took=2, bytes=9), **more)


def on(host, made, name="RUN"):
    return replace(made, name=name, machine=replace(made.machine, host=host))


def fleet(*collections):
    """Merged, as RUN0 of host0 from 0.pex and so on."""
    placed = [on(f"host{number}", made, f"RUN{number}") for number, made in enumerate(collections)]
    return merge(placed, [f"{number}.pex" for number in range(len(placed))], "ALL")
