"""pex with one more metric on samples and one label: their declarations, the code that measures them, and no more."""

from pex.model import metrics

metrics.SAMPLE_METRICS += (metrics.Metric("stall", metrics.Unit.NANOSECONDS, "stalled"),)
metrics.PATH_LABELS += (metrics.Label("shift"),)

import numpy as np  # noqa: E402

from pex.cli.main import main  # noqa: E402
from pex.collectors.samples import build  # noqa: E402

add_stacks = build._add_stacks


def measure(symbols, profile, *more):
    """Each sample on a processor stalls for 7 microseconds. What follows names, narrows and reshapes the stacks."""
    add_stacks(symbols, profile, *more)
    profile.stacks.metrics["stall"] = profile.stacks["samples"] * 7000
    profile.stacks.labels["shift"] = np.full(len(profile.stacks), 3)


build._add_stacks = measure
main()
