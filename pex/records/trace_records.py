"""A trace as tables, and back."""

from types import SimpleNamespace
from typing import Any

import numpy as np

from pex.model.events.packs import Pack
from pex.model.events.trace import ObjectDetail, Trace
from pex.model.progress import tracked
from pex.records.errors import Invalid
from pex.records.schema import trace_subtypes as subtypes
from pex.records.schema.kinds import LARGEST, Array
from pex.records.stack_records import read_stacks, write_stacks
from pex.records.table_io import TableReader, TableWriter


def write_trace(trace: Trace, out: TableWriter) -> None:
    out.objects(subtypes.TRACE, [trace])
    out.columns(subtypes.TRACED, {"kind": trace.kinds})
    write_stacks(trace.stacks, subtypes.STACKS, out)
    out.columns(subtypes.OBJECTS, {"text": trace.objects})
    out.objects(subtypes.DETAILS, [SimpleNamespace(object=key, **vars(each)) for key, each in trace.details.items()])
    out.objects(subtypes.CURRENT_LINES, [SimpleNamespace(stack=key, line=n) for key, n in trace.current_lines.items()])
    out.records(subtypes.EVENTS, map(_sections, tracked(trace.packs, "Saving events")))


def _sections(pack: Pack) -> list[Array]:
    events = np.empty(len(pack), subtypes.EVENT.dtype)
    events["kind"], events["sizes"] = pack.kinds, pack.sizes
    return [np.array([(pack.time_ns,)], subtypes.START.dtype), events, *pack.numbers]


def read_trace(tables: TableReader) -> Trace | None:
    if not (described := tables.at_most_one(subtypes.TRACE, dict[str, bool], subtypes.TRACE_SUBTYPES)):
        return None
    return Trace(
        kinds=list(tables.columns(subtypes.TRACED)["kind"]),
        wraps=described["wraps"],
        stacks=read_stacks(subtypes.STACKS, tables),
        objects=list(tables.columns(subtypes.OBJECTS)["text"]),
        packs=[_pack(*sections) for sections in tables.records[subtypes.EVENTS]],
        details={row.pop("object"): ObjectDetail(**row) for row in tables.objects(subtypes.DETAILS, dict[str, Any])},
        current_lines={row["stack"]: row["line"] for row in tables.objects(subtypes.CURRENT_LINES, dict[str, int])},
    )


def _pack(start: Array, events: Array, *numbers: Array) -> Pack:
    if len(start) != 1 or int(start["time_ns"][0]) > LARGEST:
        raise Invalid("a record of events needs one first time")
    return Pack(int(start["time_ns"][0]), events["kind"], events["sizes"], tuple(each["value"] for each in numbers))
