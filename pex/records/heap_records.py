"""The heap as tables, and back."""

from dataclasses import replace

import numpy as np

from pex.model.heap import Growth, Heap
from pex.records.code_records import read_code, write_code
from pex.records.schema import heap_subtypes as subtypes
from pex.records.table_io import TableReader, TableWriter


def write_heap(heap: Heap, out: TableWriter) -> None:
    growth = heap.growth
    out.objects(subtypes.HEAP, [heap])
    write_code(heap, subtypes.CODE, out)
    out.columns(subtypes.POINTS, vars(growth))
    out.columns(
        subtypes.CHANGES, {**vars(growth), "bytes": abs(growth.change), "is_fall": (growth.change < 0).tolist()}
    )


def read_heap(tables: TableReader) -> Heap | None:
    if not (heap := tables.at_most_one(subtypes.HEAP, Heap, subtypes.HEAP_SUBTYPES)):
        return None
    changes = tables.columns(subtypes.CHANGES)
    change = changes.pop("bytes") * (1 - 2 * np.array(changes.pop("is_fall"), np.int64))
    growth = Growth(**tables.columns(subtypes.POINTS), **changes, change=change)
    return replace(heap, **read_code(subtypes.CODE, tables), growth=growth)
