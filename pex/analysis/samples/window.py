"""A job profile's samples within a window of time."""

from dataclasses import replace

import numpy as np

from pex.analysis.query.window import Window
from pex.model.collection import Collection
from pex.model.errors import PexError
from pex.model.metrics import SAMPLES, WAIT_SAMPLES
from pex.model.samples.profile import AWAITING, Profile, figures_by_state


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
    is_within = (timed.time_ns >= window.since_ns) & (timed.time_ns <= window.until_ns)
    count = np.where(timed.waiting == AWAITING, timed.count * is_within, count)
    figures = figures_by_state(timed.stack, timed.waiting, count, len(stacks))
    metrics = {metric.name: figures[metric.name] for metric in profile.metrics}
    on_processor = int(stacks[SAMPLES.name].sum())
    readings = round(profile.readings * int(metrics[SAMPLES.name].sum()) / max(on_processor, 1))
    warnings = window.warnings(collection)
    if (untimed := on_processor + int(stacks[WAIT_SAMPLES.name].sum()) - int(timed.of_threads().count.sum())) > 0:
        warnings.append(f"{untimed:,} samples have no time and are in no window. Collect again, with a larger maxstg.")
    return replace(profile, stacks=replace(stacks, metrics=metrics), readings=readings), warnings
