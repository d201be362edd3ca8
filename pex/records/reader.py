"""Reads a collection's file. Whatever the file holds, the result keeps the model's rules or there is a `PexError`."""

from collections.abc import Iterator
from io import BufferedReader
from pathlib import Path
from typing import Any

from pex.model.collection import Collection, Machine, Origin
from pex.model.credentials.masking import masked
from pex.model.errors import PexError
from pex.model.job import Job, Thread
from pex.model.latencies import Latencies
from pex.model.native import NativeObject, SkippedFunction
from pex.model.speed import Speed
from pex.model.sql import Executions
from pex.model.symbol import Symbol
from pex.records import diagnosis, invariants
from pex.records.envelope import Record, read_records
from pex.records.errors import Damaged, Invalid
from pex.records.heap_records import read_heap, read_memory_use
from pex.records.profile_records import read_profile
from pex.records.schema import subtypes
from pex.records.schema.declaration import Subtype
from pex.records.stack_records import read_stacks
from pex.records.table_io import TableReader
from pex.records.trace_records import read_trace


def read_collection(path: Path) -> Collection:
    """A cut or damaged file gives what lies before the damage, with a warning and with `complete` false."""
    return _read(path, last=subtypes.END)


def read_summary(path: Path) -> Collection:
    """The descriptive fields and warnings, with no jobs or calls. Damage further into the file goes unnoticed."""
    return _read(path, last=subtypes.COLLECTION)


def _read(path: Path, last: Subtype) -> Collection:
    try:
        with path.open("rb") as stream:
            return _read_stream(path, stream, last)
    except OSError as error:
        raise PexError(f"Cannot read {path}: {error.strerror}. Give a collection that you may read.") from error
    except Invalid as error:
        raise PexError(
            f"{path} is not a valid collection: {error}. If a newer pex wrote it, upgrade; otherwise collect again."
        ) from error


def _read_stream(path: Path, stream: BufferedReader, last: Subtype) -> Collection:
    start = stream.peek(diagnosis.ENOUGH)[: diagnosis.ENOUGH]
    records = read_records(stream)
    tables, has_begun = TableReader(), False
    try:
        _check_version(path, next(records, None))
        has_begun = True
        _gather(records, last, tables)
    except Damaged as damage:
        if not (has_begun or diagnosis.resembles_collection(start)):
            raise PexError(diagnosis.not_a_collection(path, start)) from None
        if not tables.records[subtypes.COLLECTION]:
            raise PexError(f"{path} {damage}, and nothing of it can be used. {diagnosis.COPY_AGAIN}") from None
        collection = _collection(tables)
        collection.intact = False
        collection.warnings.append(
            f"{path} {damage}. Only what lies before that was read, so rows may be missing and totals too low."
        )
        return collection
    collection = _collection(tables)
    if last is subtypes.END and not _only_strangers_remain(records):
        collection.warnings.append(f"{path} goes on after the end of the collection. The rest was ignored.")
    return collection


def _check_version(path: Path, first: Record | None) -> None:
    if first is None:
        raise Damaged("is damaged in its first record")
    if first.subtype is not subtypes.START or len(first.sections[0]) != 1:
        raise Invalid("it does not open with a start record")
    major, minor = (int(first.sections[0][name][0]) for name in ("major", "minor"))
    if major > subtypes.MAJOR_VERSION:
        raise PexError(
            f"{path} has format version {major}.{minor}, and this pex reads only version {subtypes.MAJOR_VERSION}. "
            "Upgrade it: pip install --upgrade pexplore"
        )
    if major != subtypes.MAJOR_VERSION:
        raise Invalid(f"there is no format version {major}")


def _only_strangers_remain(records: Iterator[Record]) -> bool:
    try:
        return next(records, None) is None
    except (Damaged, Invalid):
        return False


def _gather(records: Iterator[Record], last: Subtype, tables: TableReader) -> None:
    for record in records:
        tables.add(record)
        if record.subtype is last:
            return
    raise Damaged("is cut short: it has no end record")


def _collection(tables: TableReader) -> Collection:
    machines = tables.objects(subtypes.MACHINES, Machine)
    descriptions = tables.objects(subtypes.COLLECTION, dict[str, Any])
    if not machines or len(descriptions) != 1:
        raise Invalid("it needs a machine and exactly one description")
    origins = tables.objects(subtypes.ORIGINS, dict[str, Any])
    if len(origins) >= len(machines):
        raise Invalid("an origin has no machine")
    collection = Collection(
        **descriptions[0],
        machine=machines[0],
        origins=[Origin(**origin, machine=machines[row]) for row, origin in enumerate(origins, 1)],
        warnings=list(tables.columns(subtypes.WARNINGS)["sentence"]),
        speed=next(iter(tables.objects(subtypes.SPEED, Speed)), None),
        jobs=tables.objects(subtypes.JOBS, Job),
        threads=tables.objects(subtypes.THREADS, Thread),
        symbols=tables.objects(subtypes.SYMBOLS, Symbol),
        tree=read_stacks(subtypes.TREE, tables),
        procedures=read_stacks(subtypes.PROCEDURES, tables),
        sql=tables.objects(subtypes.SQL, Executions),
        slowest=read_stacks(subtypes.SLOWEST, tables),
        objects=tables.objects(subtypes.OBJECTS, NativeObject),
        skipped=tables.objects(subtypes.SKIPPED, SkippedFunction),
        profile=read_profile(tables),
        heap=read_heap(tables),
        trace=read_trace(tables),
    )
    read_memory_use(collection.jobs, tables)
    collection.tree.latencies = Latencies(**tables.columns(subtypes.PATH_LATENCIES))
    collection.procedures.latencies = Latencies(**tables.columns(subtypes.PROCEDURE_LATENCIES))
    invariants.check(collection)
    return masked(collection)  # Release 0.1.0 stored credentials.
