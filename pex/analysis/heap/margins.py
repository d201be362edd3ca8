"""The margins of error of a sampled heap's figures."""

import numpy as np

from pex.analysis.listing.rows import Field
from pex.analysis.stacks.margins import DEVIATIONS
from pex.model.columns import Figures
from pex.model.heap import Heap
from pex.model.metrics import HEAP_VARIANCES, Unit

MARGINS = {name: f"{name.removesuffix('bytes')}margin_bytes" for name in HEAP_VARIANCES}
"""The column with each metric's margin."""


def margin_field(heap: Heap, name: str, figures: Figures, length: int) -> Field:
    """The 95% margins of a metric, from sums of its variance. They are absent where every block was tracked."""
    variance = figures.get(HEAP_VARIANCES[name].name)
    if variance is None or not heap.sample_bytes:
        return Field.absent(length, Unit.BYTES)
    margin = (DEVIATIONS * np.sqrt(variance.clip(0) * float(heap.sample_bytes))).astype(np.int64)
    return Field(margin, Unit.BYTES, np.ones(length, bool), is_descending=True, chance=margin)
