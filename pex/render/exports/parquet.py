"""One of a collection's tables as a Parquet file. A table has the same columns and types in every such file."""

from importlib.util import find_spec
from typing import Any

from pex.analysis.tables.columns import Type, type_of
from pex.analysis.tables.schema import find_table, main_table, tables_of
from pex.model.errors import PexError
from pex.render.exports.request import Request
from pex.render.table_batches import Cells, table_batches

_ROW_GROUP = 1 << 17


def write(request: Request) -> None:
    collection = request.collection
    table = main_table(collection) if request.table is None else find_table(collection, request.table)
    if find_spec("pyarrow") is None:
        raise PexError("parquet needs pyarrow, which is an extra. Install it with: pip install 'pexplore[parquet]'")
    import pyarrow as pa
    import pyarrow.parquet as pq

    types = {
        Type.TEXT: pa.string(),
        Type.INTEGER: pa.int64(),
        Type.REAL: pa.float64(),
        Type.BOOLEAN: pa.bool_(),
        Type.TIMESTAMP: pa.timestamp("us", "UTC"),
    }
    schema = pa.schema([(name, types[type_of(name)]) for name in table.columns])

    def lookup(values: list[Any], kind: Type) -> Any:
        return pa.array(values, types[kind])

    def column(cells: Cells[Any], kind: Any) -> Any:
        if cells.known is not None and not cells.known.any():
            return pa.nulls(len(cells.values), kind)
        values = pa.array(cells.values, mask=None if cells.known is None else ~cells.known)
        return values.cast(kind) if cells.lookup is None else cells.lookup.take(values)

    with request.open() as stream, pq.ParquetWriter(stream, schema, compression="zstd") as writer:
        for batch in table_batches(collection, table, table.columns, lookup, _ROW_GROUP):
            writer.write_batch(pa.record_batch(list(map(column, batch, schema.types)), schema=schema))
    if request.table is None:
        others = ", ".join(each.name for each in tables_of(collection) if each.name != table.name)
        request.notes.append(f"The file holds the table {table.name}. --table chooses another: {others}.")
