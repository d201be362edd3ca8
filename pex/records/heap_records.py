"""The heap as tables, and back."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np

from pex.model.heap import Growth, Heap
from pex.model.job import Job
from pex.model.memory import MemoryUse
from pex.records.code_records import read_code, write_code
from pex.records.errors import Invalid
from pex.records.schema import heap_subtypes as subtypes
from pex.records.schema.kinds import LARGEST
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


def write_memory_use(jobs: list[Job], out: TableWriter) -> None:
    rows = [SimpleNamespace(job=number, **vars(job.memory)) for number, job in enumerate(jobs) if job.memory]
    for row in rows:
        row.is_excess, row.unexplained = row.unexplained < 0, abs(row.unexplained)
    out.objects(subtypes.MEMORY, rows)


def read_memory_use(jobs: list[Job], tables: TableReader) -> None:
    for row in tables.objects(subtypes.MEMORY, dict[str, int]):
        number, sign = row.pop("job"), -1 if row.pop("is_excess") else 1
        use = MemoryUse(**row | {"unexplained": sign * row["unexplained"]})
        is_possible = use.other_time + use.untouched <= use.heap and use.kernel_peak >= 0
        if not 0 <= number < len(jobs) or not is_possible or sum(row.values()) > LARGEST:
            raise Invalid("a job's memory use is impossible")
        jobs[number].memory = use
