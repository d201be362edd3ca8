"""Writes a collection as a file of SMF records."""

from pathlib import Path

from pex.files import atomic_write
from pex.model.collection import Collection
from pex.model.credentials.masking import masked
from pex.model.errors import PexError
from pex.records import invariants
from pex.records.envelope import RecordSink
from pex.records.errors import Invalid
from pex.records.heap_records import write_heap, write_memory_use
from pex.records.profile_records import write_profile
from pex.records.schema import subtypes
from pex.records.stack_records import write_stacks
from pex.records.table_io import TableWriter
from pex.records.trace_records import write_trace


def write_collection(collection: Collection, path: Path, *, replace: bool) -> None:
    """Credentials are masked, and only its owner can read the file. A collection that could not be read back is
    refused, and nothing is left."""
    try:
        invariants.check(collection)
        with atomic_write(path, replace=replace, mode=0o600) as stream:
            _write(masked(collection), TableWriter(RecordSink(stream, collection.machine.host, collection.started)))
    except Invalid as error:
        raise PexError(f"Cannot write {path}: {error}. This is a fault in pex; please report it.") from error


def _write(collection: Collection, out: TableWriter) -> None:
    """Each table follows those that it refers to, so a file that is cut anywhere still makes sense."""
    out.columns(subtypes.START, {"major": [subtypes.MAJOR_VERSION], "minor": [subtypes.MINOR_VERSION]})
    out.objects(subtypes.MACHINES, [collection.machine, *(origin.machine for origin in collection.origins)])
    out.objects(subtypes.ORIGINS, collection.origins)
    out.columns(subtypes.WARNINGS, {"sentence": collection.warnings})
    out.objects(subtypes.SPEED, [collection.speed] if collection.speed else [])
    out.objects(subtypes.COLLECTION, [collection])
    out.objects(subtypes.JOBS, collection.jobs)
    out.objects(subtypes.THREADS, collection.threads)
    out.objects(subtypes.SYMBOLS, collection.symbols)
    write_stacks(collection.tree, subtypes.TREE, out)
    write_stacks(collection.procedures, subtypes.PROCEDURES, out)
    out.columns(subtypes.PATH_LATENCIES, vars(collection.tree.latencies))
    out.columns(subtypes.PROCEDURE_LATENCIES, vars(collection.procedures.latencies))
    out.objects(subtypes.SQL, collection.sql)
    write_stacks(collection.slowest, subtypes.SLOWEST, out)
    out.objects(subtypes.OBJECTS, collection.objects)
    out.objects(subtypes.SKIPPED, collection.skipped)
    if collection.profile:
        write_profile(collection.profile, out)
    if collection.heap:
        write_heap(collection.heap, out)
        write_memory_use(collection.jobs, out)
    if collection.trace:
        write_trace(collection.trace, out)
    out.records(subtypes.END, [()])
