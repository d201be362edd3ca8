"""Says why statements or their text are missing, for the programs and files that hold enough of the time."""

from collections import Counter

import numpy as np

from pex.analysis.samples.selection import SampleSelection
from pex.model.columns import Column, sum_by

_APPLICATION_SHARE, _SYSTEM_SHARE = 0.01, 0.25
_MOST_REASONS = 5


def missing_source(selection: SampleSelection) -> list[str]:
    """The application's code matters for the time that it spends in system code too, and for its waits."""
    stacks = selection.stacks
    own_location = selection.payer
    return list(
        dict.fromkeys(
            reasons(selection, own_location, stacks["samples"])
            + reasons(selection, own_location, stacks["wait_samples"])
            + reasons(selection, stacks.location, stacks["samples"], system=True)
        )
    )[:_MOST_REASONS]


def reasons(
    selection: SampleSelection,
    location: Column,
    counts: Column,
    *,
    system: bool = False,
    share: float = _APPLICATION_SHARE,
) -> list[str]:
    """For the application's locations, or the system's. Shares are of the counts that the query selects."""
    profile = selection.profile
    weights = sum_by(location, counts, len(profile.locations)) * selection.selected
    found = Counter[str]()
    for index in np.flatnonzero(weights).tolist():
        each = profile.locations[index]
        if each.is_system != system:
            continue
        source = None if each.source is None else profile.sources[each.source]
        if source and each.line in source.lines:
            continue
        reason = source.why_no_text if source else ""
        found[reason or ("" if each.image is None else profile.images[each.image].why_no_source)] += int(weights[index])
    least = int(weights.sum()) * (_SYSTEM_SHARE if system else share)
    return [reason for reason, weight in found.most_common(_MOST_REASONS) if reason and weight >= least]
