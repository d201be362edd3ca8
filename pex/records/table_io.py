"""Whole tables, written from and read as the model's columns or objects."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

from pex.model.columns import Column
from pex.records.envelope import Record, RecordSink
from pex.records.schema.declaration import Subtype
from pex.records.schema.kinds import Array
from pex.records.schema.subtypes import SUBTYPES, TEXTS
from pex.records.tables import Table, spread_figures, spread_rows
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
    def __init__(self) -> None:
        self._texts = TextReader()
        self._tables = {subtype: Table(subtype) for subtype in SUBTYPES.values() if subtype.sections}

    def add(self, record: Record) -> None:
        if record.subtype is TEXTS:
            self._texts.add(record.sections[0].tobytes())
        elif record.sections:
            self._tables[record.subtype].records.append(record.sections)

    def has(self, subtype: Subtype) -> bool:
        return len(self._tables[subtype].rows()) > 0

    def records(self, subtype: Subtype) -> list[list[Array]]:
        """Each record's sections, as they lie in the file."""
        return self._tables[subtype].records

    def columns(self, subtype: Subtype) -> dict[str, Any]:
        table = self._tables[subtype]
        return {**table.layout.unpack(table.rows(), self._texts), **table.figures(self._texts)}

    def objects(self, subtype: Subtype, make: Callable[..., _T]) -> list[_T]:
        table = self._tables[subtype]
        rows = table.layout.unpack_objects(table.rows(), self._texts)
        for attribute, columns in table.figures(self._texts).items():
            lists = {metric: column.tolist() for metric, column in columns.items()}
            for number, row in enumerate(rows):
                row[attribute] = {
                    metric: figures[number] for metric, figures in lists.items() if figures[number] != subtype.unstored
                }
        return [make(**row) for row in rows]
