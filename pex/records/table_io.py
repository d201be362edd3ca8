"""Whole tables, written from and read as the model's columns or objects."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

from pex.model.columns import Column
from pex.records.envelope import Record, RecordSink
from pex.records.errors import Invalid
from pex.records.schema.declaration import Subtype
from pex.records.schema.kinds import Array
from pex.records.schema.subtypes import TEXTS
from pex.records.tables import gather_figures, spread_figures, spread_rows
from pex.records.texts import TextReader, TextWriter

_T = TypeVar("_T")


class TableWriter:
    def __init__(self, sink: RecordSink) -> None:
        self._sink = sink
        self._texts = TextWriter()

    def columns(self, subtype: Subtype, columns: Mapping[str, Any]) -> None:
        """A column for each field, and for each attribute with figures its columns by metric."""
        figures = {
            name: columns[attribute][metric]
            for name, (attribute, metric) in subtype.figure_names.items()
            if metric in columns[attribute]
        }
        self._table(subtype, subtype.sections[0].pack(columns, self._texts), figures)

    def objects(self, subtype: Subtype, objects: Sequence[object]) -> None:
        figures, unstored = {}, subtype.unstored
        held = {attribute: [getattr(item, attribute) for item in objects] for attribute in subtype.metrics}
        present = {attribute: set[str]().union(*each) for attribute, each in held.items()}
        for name, (attribute, metric) in subtype.figure_names.items():
            if metric in present[attribute]:
                column = np.array([each.get(metric, unstored) for each in held[attribute]], np.int64)
                if (column != unstored).any():
                    figures[name] = column
        self._table(subtype, subtype.sections[0].pack_objects(objects, self._texts), figures)

    def records(self, subtype: Subtype, records: Iterable[Sequence[Array]]) -> None:
        """Takes each record's sections as they are made, and puts the texts that they brought in before them."""
        for sections in records:
            for texts in spread_rows(TEXTS, np.frombuffer(self._texts.take_unwritten(), np.uint8)):
                self._sink.write(TEXTS, texts)
            self._sink.write(subtype, sections)

    def _table(self, subtype: Subtype, rows: Array, figures: Mapping[str, Column]) -> None:
        if subtype.metrics:
            self.records(subtype, spread_figures(subtype, rows, figures, self._texts))
        else:
            self.records(subtype, spread_rows(subtype, rows))


class TableReader:
    """The records' sections stay as they lie in the file until they are asked for."""

    def __init__(self) -> None:
        self._texts = TextReader()
        self.records: dict[Subtype, list[list[Array]]] = defaultdict(list)

    def add(self, record: Record) -> None:
        if record.subtype is TEXTS:
            self._texts.add(record.sections[0].tobytes())
        else:
            self.records[record.subtype].append(record.sections)

    def columns(self, subtype: Subtype) -> dict[str, Any]:
        figures = gather_figures(subtype, self.records[subtype], self._texts)
        return {**subtype.sections[0].unpack(self._rows(subtype), self._texts), **figures}

    def objects(self, subtype: Subtype, make: Callable[..., _T]) -> list[_T]:
        rows = subtype.sections[0].unpack_objects(self._rows(subtype), self._texts)
        for attribute, columns in gather_figures(subtype, self.records[subtype], self._texts).items():
            lists = {metric: column.tolist() for metric, column in columns.items()}
            for number, row in enumerate(rows):
                row[attribute] = {
                    metric: figures[number] for metric, figures in lists.items() if figures[number] != subtype.unstored
                }
        return [make(**row) for row in rows]

    def at_most_one(self, subtype: Subtype, make: Callable[..., _T], parts: Iterable[Subtype] = ()) -> _T | None:
        """`parts` are the tables that mean nothing without it."""
        found = self.objects(subtype, make)
        if len(found) > 1:
            raise Invalid(f"it has more than one {subtype.name}")
        if not found and any(len(self._rows(part)) for part in parts):
            raise Invalid(f"it has parts of a {subtype.name}, and no {subtype.name} record")
        return found[0] if found else None

    def _rows(self, subtype: Subtype) -> Array:
        data = bytearray().join(sections[0].tobytes() for sections in self.records[subtype])
        return np.frombuffer(data, subtype.sections[0].dtype)
