"""A profile in the form of a call tree, for the reports that go by time and serve both."""

from dataclasses import replace

import numpy as np

from pex.analysis.samples.locations import symbols_of
from pex.model.collection import Collection
from pex.model.metrics import (
    AWAIT,
    AWAIT_SAMPLES,
    CALL_COUNTS,
    CPU,
    ELAPSED,
    SAMPLES,
    WAIT,
    WAIT_CAUSE_SAMPLES,
    WAIT_CAUSES,
    WAIT_SAMPLES,
)
from pex.model.stacks import StackTable

_TIMES = {
    SAMPLES: CPU,
    WAIT_SAMPLES: WAIT,
    AWAIT_SAMPLES: AWAIT,
    **{WAIT_CAUSE_SAMPLES[cause]: time for cause, time in WAIT_CAUSES.items()},
}


def as_call_tree(collection: Collection) -> Collection:
    """Each sample stands for one interval of a time. Calls were not counted, so no row has any."""
    profile = collection.profile
    assert profile is not None
    stacks = profile.stacks
    metrics = {_TIMES[metric].name: stacks[metric.name] * profile.interval_ns for metric in profile.metrics}
    metrics[ELAPSED.name] = metrics[CPU.name] + metrics[WAIT.name]
    metrics |= {count.name: np.zeros(len(stacks), np.int64) for count in CALL_COUNTS}
    tree = replace(stacks, location=symbols_of(profile)[stacks.location], metrics=metrics).merged()[0]
    return replace(collection, profile=None, tree=tree, procedures=StackTable(), hierarchical=True)
