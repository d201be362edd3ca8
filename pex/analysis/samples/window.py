"""A job profile's samples within a window of time."""

from dataclasses import replace

import numpy as np

from pex.analysis.query.window import Window
from pex.model.collection import Collection
from pex.model.columns import sum_by
from pex.model.errors import PexError
from pex.model.metrics import SAMPLES, WAIT_SAMPLES
from pex.model.samples.profile import Profile


def samples_within(collection: Collection, profile: Profile, window: Window) -> tuple[Profile, list[str]]:
    """The profile with its stacks counted again from the timed samples, and the warnings for a report on it."""
    stacks, timed, interval = profile.stacks, profile.timed_samples, profile.interval_ns
    if not profile.whole_stacks:
        raise PexError(
            f"{collection.name} is a program profile: it does not keep the times of its samples. For --from and --to, "
            f'collect again with prftype = "*JOB", as in `pex run ALLJOBPROF -- {collection.command or "COMMAND"}`.'
        )
    first = np.clip(-((timed.time_ns - window.since_ns) // interval), 0, timed.count)
    count = np.clip(np.minimum((window.until_ns - timed.time_ns) // interval + 1, timed.count) - first, 0, None)
    metrics = {
        SAMPLES.name: sum_by(timed.stack, count * (timed.waiting == 0), len(stacks)),
        WAIT_SAMPLES.name: sum_by(timed.stack, count * (timed.waiting != 0), len(stacks)),
    }
    on_processor = int(stacks[SAMPLES.name].sum())
    readings = round(profile.readings * int(metrics[SAMPLES.name].sum()) / max(on_processor, 1))
    warnings = window.warnings(collection)
    if (untimed := on_processor + int(stacks[WAIT_SAMPLES.name].sum()) - int(timed.count.sum())) > 0:
        warnings.append(f"{untimed:,} samples have no time and are in no window. Collect again, with a larger maxstg.")
    return replace(profile, stacks=replace(stacks, metrics=metrics), readings=readings), warnings
