"""Stacks that have lines and addresses as tables, with their code, and back."""

from typing import Any

from pex.model.samples.code import Extent, Image, Location, SourceFile
from pex.model.samples.located import LocatedStacks
from pex.records.errors import Invalid
from pex.records.schema.code_layouts import CodeSubtypes
from pex.records.stack_records import read_stacks, write_stacks
from pex.records.table_io import TableReader, TableWriter


def write_code(code: LocatedStacks, subtypes: CodeSubtypes, out: TableWriter) -> None:
    lines = [(row, *line) for row, source in enumerate(code.sources) for line in source.lines.items()]
    out.objects(subtypes.images, code.images)
    out.objects(subtypes.sources, code.sources)
    out.columns(
        subtypes.lines, {name: [line[at] for line in lines] for at, name in enumerate(("source", "line", "text"))}
    )
    out.objects(subtypes.extents, code.extents)
    out.objects(subtypes.locations, code.locations)
    write_stacks(code.stacks, subtypes.stacks, out)


def read_code(subtypes: CodeSubtypes, tables: TableReader) -> dict[str, Any]:
    """The members of a `LocatedStacks`."""
    return {
        "images": tables.objects(subtypes.images, Image),
        "sources": _sources(subtypes, tables),
        "extents": tables.objects(subtypes.extents, Extent),
        "locations": tables.objects(subtypes.locations, Location),
        "stacks": read_stacks(subtypes.stacks, tables),
    }


def _sources(subtypes: CodeSubtypes, tables: TableReader) -> list[SourceFile]:
    sources, lines = tables.objects(subtypes.sources, SourceFile), tables.columns(subtypes.lines)
    for source, number, text in zip(lines["source"].tolist(), lines["line"].tolist(), lines["text"], strict=True):
        if not 0 <= source < len(sources):
            raise Invalid("a source line has no source file")
        sources[source].lines[number] = text
    return sources
