"""The margins of error of a sampled heap's figures."""

import numpy as np

from pex.analysis.listing.rows import Field
from pex.analysis.stacks.margins import DEVIATIONS
from pex.model.columns import Figures
from pex.model.heap import Heap
from pex.model.metrics import HEAP_METRICS, HEAP_VARIANCES, Metric, Unit

MOST_MISSED = 3
"""Memory of this many sampling intervals has a sample 95 times in 100."""
MARGINS = {
    each.name: f"{each.name.removesuffix('bytes')}margin_bytes" if each.unit is Unit.BYTES else f"{each.name}_margin"
    for each in HEAP_METRICS
    if each.name in HEAP_VARIANCES
}
"""The column with each metric's margin."""


def margin_field(heap: Heap, metric: Metric, figures: Figures, length: int) -> Field:
    """The 95% margins of a metric, from sums of its variance. They are absent where every block was tracked."""
    variance = figures.get(HEAP_VARIANCES[metric.name].name)
    if variance is None or not heap.sample_bytes:
        return Field.absent(length, metric.unit)
    scale = float(heap.sample_bytes) if metric.unit is Unit.BYTES else 1.0
    margin = (DEVIATIONS * np.sqrt(variance.clip(0) * scale)).astype(np.int64)
    return Field(margin, metric.unit, np.ones(length, bool), is_descending=True, chance=margin)
