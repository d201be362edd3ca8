"""Writes a collection as a file of SMF records."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from pex.files import atomic_write
from pex.model.calls import Calls, Column
from pex.model.collection import Collection
from pex.model.errors import PexError
from pex.records import invariants, subtypes
from pex.records.envelope import RecordSink
from pex.records.errors import Invalid
from pex.records.kinds import Array, Values
from pex.records.subtypes import Subtype
from pex.records.tables import spread_figures, spread_rows
from pex.records.texts import TextWriter


def write_collection(collection: Collection, path: Path, *, replace: bool) -> None:
    """Only its owner can read the file. A collection that could not be read back is refused, and nothing is left."""
    try:
        invariants.check(collection)
        with atomic_write(path, replace=replace, mode=0o600) as stream:
            _write(collection, _TableWriter(RecordSink(stream, collection.machine.host, collection.started)))
    except Invalid as error:
        raise PexError(f"Cannot write {path}: {error}. This is a fault in pex; please report it.") from error


def _write(collection: Collection, out: "_TableWriter") -> None:
    """Each table follows those that it refers to, so a file that is cut anywhere still makes sense."""
    out.columns(subtypes.START, {"major": [subtypes.MAJOR_VERSION], "minor": [subtypes.MINOR_VERSION]})
    out.objects(subtypes.MACHINES, [collection.machine])
    out.columns(subtypes.WARNINGS, {"sentence": collection.warnings})
    out.objects(subtypes.COLLECTION, [collection])
    out.objects(subtypes.JOBS, collection.jobs)
    out.objects(subtypes.THREADS, collection.threads)
    out.objects(subtypes.SYMBOLS, collection.symbols)
    out.calls(subtypes.TREE, collection.tree)
    out.calls(subtypes.PROCEDURES, collection.procedures)
    out.objects(subtypes.OBJECTS, collection.objects)
    out.objects(subtypes.SKIPPED, collection.skipped)
    out.records(subtypes.END, [()])


class _TableWriter:
    def __init__(self, sink: RecordSink) -> None:
        self._sink = sink
        self._texts = TextWriter()

    def columns(self, subtype: Subtype, columns: Mapping[str, Values]) -> None:
        self._table(subtype, subtype.sections[0].pack(columns, self._texts), {})

    def objects(self, subtype: Subtype, objects: Sequence[object]) -> None:
        figures = {}
        for name, (attribute, metric) in subtype.figure_names.items():
            column = np.array([getattr(item, attribute).get(metric, subtype.unstored) for item in objects], np.int64)
            if (column != subtype.unstored).any():
                figures[name] = column
        self._table(subtype, subtype.sections[0].pack_objects(objects, self._texts), figures)

    def calls(self, subtype: Subtype, table: Calls) -> None:
        figures = {
            name: getattr(table, attribute)[metric]
            for name, (attribute, metric) in subtype.figure_names.items()
            if metric in getattr(table, attribute)
        }
        self._table(subtype, subtype.sections[0].pack(vars(table), self._texts), figures)

    def records(self, subtype: Subtype, records: Iterable[Sequence[Array]]) -> None:
        """Takes each record's sections as they are made, and puts the texts that they brought in before them."""
        for sections in records:
            for texts in spread_rows(subtypes.TEXTS, np.frombuffer(self._texts.take_unwritten(), np.uint8)):
                self._sink.write(subtypes.TEXTS, texts)
            self._sink.write(subtype, sections)

    def _table(self, subtype: Subtype, rows: Array, figures: Mapping[str, Column]) -> None:
        if subtype.metrics:
            self.records(subtype, spread_figures(subtype, rows, figures, self._texts))
        else:
            self.records(subtype, spread_rows(subtype, rows))
