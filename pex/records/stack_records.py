"""A stack table as records, and back."""

import numpy as np

from pex.model.columns import NONE
from pex.model.metrics import EVENT_LABELS
from pex.model.stacks import StackTable
from pex.records.schema.declaration import Subtype
from pex.records.table_io import TableReader, TableWriter

_LOCATION_FIELDS = ("symbol", "place")
"""What the format calls the location: in the records of calls and events, and in those of samples."""


def write_stacks(stacks: StackTable, subtype: Subtype, out: TableWriter) -> None:
    """A metric or label for which the subtype has a field goes there. The others go to its figures, by name."""
    columns = {"thread": stacks.thread, "parent": stacks.parent, **dict.fromkeys(_LOCATION_FIELDS, stacks.location)}
    columns |= {field.name: stacks[field.name] for field in subtype.sections[0].fields if field.name not in columns}
    out.columns(subtype, {**columns, "inline": stacks.metrics, "cumulative": stacks.cumulative, "label": stacks.labels})


def read_stacks(subtype: Subtype, tables: TableReader) -> StackTable:
    columns = tables.columns(subtype)
    thread = columns.pop("thread")
    stacks = StackTable(
        location=next(columns.pop(name) for name in _LOCATION_FIELDS if name in columns),
        thread=thread,
        parent=columns.pop("parent") if "parent" in columns else np.full(len(thread), NONE),
        metrics=columns.pop("inline", {}),
        labels=columns.pop("label", {}),
        cumulative=columns.pop("cumulative", {}),
    )
    if len(stacks):
        labels = {label.name: columns.pop(label.name) for label in EVENT_LABELS if label.name in columns}
        stacks.metrics, stacks.labels = columns | stacks.metrics, labels | stacks.labels
    return stacks
