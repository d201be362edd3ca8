"""What is particular to adding up collections from z/OS."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from pex.model.collection import Collection
from pex.zos.terms import JOB_TREE, trees_of


def with_all_figures(imported: Sequence[Collection]) -> list[Collection]:
    """As in one dump, MQ calls get zeros for what only steps have. Reports leave those out."""
    names = {name for each in imported for name in each.tree.metrics}
    zeros = ({name: np.zeros(len(each.tree), np.int64) for name in names} for each in imported)
    pairs = zip(imported, zeros, strict=True)
    return [replace(each, tree=replace(each.tree, metrics=lacking | each.tree.metrics)) for each, lacking in pairs]


def overlaps(imported: Sequence[Collection]) -> Iterator[str]:
    """Warnings of what several imports may each have counted."""
    trees = [trees_of(each) for each in imported]
    if len({tree for found in trees for tree in found}) > max(map(len, trees)):
        yield "The time in MQ calls may also be part of their jobs' time, so totals can count it twice."
    of_steps = [each.jobs for each, found in zip(imported, trees, strict=True) if JOB_TREE in found]
    counts = Counter(key for jobs in of_steps for key in {(job.system, job.name, job.job_id) for job in jobs})
    if repeated := sorted(key for key, count in counts.items() if count > 1 and key[2]):
        _, name, job_id = repeated[0]
        yield (
            f"Some jobs are in several imports, such as {name} ({job_id}), so a step that spans them can count twice. "
            "To count it once, join the dumps with cat and import the whole."
        )
