"""The entries of stacks that have lines and addresses, which a profile's records and a heap's share."""

from typing import NamedTuple

from pex.records.schema.declaration import Subtype
from pex.records.schema.kinds import FLAG, Index, Number, NumberOrNone, Text
from pex.records.schema.layout import Field, Layout


class CodeSubtypes(NamedTuple):
    """The tables of one `LocatedStacks`."""

    images: Subtype
    sources: Subtype
    lines: Subtype
    extents: Subtype
    locations: Subtype
    stacks: Subtype


IMAGE = Layout(
    "image",
    Field("program", Text(), "The name of the executable or library."),
    Field("path", Text(), "Its file."),
    Field("build_id", Text(), "In hexadecimal. Empty if it has none."),
    Field("code_hash", Text(), "SHA-256 of its machine code. Empty if that is not known."),
    Field("address_from", NumberOrNone(8), "The first byte of its code. Every address is that of its file."),
    Field("address_to", NumberOrNone(8), "The last byte of its code."),
    Field("why_no_source", Text(), "The cause and the cure, if its statements are not known."),
    Field("is_system", FLAG, "It belongs to the system or to a language's runtime."),
)

SOURCE = Layout(
    "source file",
    Field("path", Text(), "Where it was."),
    Field("digest", Text(), "SHA-256 of the whole file. Empty if that is not known."),
    Field("why_no_text", Text(), "The cause and the cure, if it has no lines."),
    Field("compiled_md5", Text(), "MD5 of the file as the compiler read it. Empty if that is not known."),
    Field("built_ns", NumberOrNone(8), "When the program that was compiled from it was written, counted from 1970."),
)

LINE = Layout(
    "source line",
    Field("source", Index(), "Its source file."),
    Field("line", Number(4), "Its number."),
    Field("text", Text(), "The line, without its ending."),
)

EXTENT = Layout(
    "extent",
    Field("program", Text(), "The program."),
    Field("module", Text(), "The module."),
    Field("symbol", NumberOrNone(4, "row"), "The procedure. None for a whole module."),
    Field("address_from", NumberOrNone(8), "Its first byte."),
    Field("address_to", NumberOrNone(8), "Its last byte."),
    Field("source", NumberOrNone(4, "row"), "Its source file."),
    Field("first_line", NumberOrNone(4), "Its first line."),
    Field("last_line", NumberOrNone(4), "Its last line."),
)

LOCATION = Layout(
    "place",
    Field("symbol", Index(), "The procedure."),
    Field("source", NumberOrNone(4, "row"), "The statement's source file."),
    Field("line", NumberOrNone(4), "The statement's line."),
    Field("image", NumberOrNone(4, "row"), "The image, for native code."),
    Field("address", NumberOrNone(8), "In a caller, that of a byte of the call."),
    Field("size", Number(4), "The bytes of the instruction or pane."),
    Field("instruction", Text(), "Disassembled, or empty."),
    Field("paragraph", Text(), "The COBOL paragraph, or empty."),
    Field("is_inlined", FLAG, "It is part of the same machine frame as the place above it."),
    Field("is_system", FLAG, "It is not the application's own code."),
)

STACK = Layout(
    "stack",
    Field("parent", Index(), "An earlier stack of the same thread. None for a root."),
    Field("place", Index(), "Its innermost place."),
    Field("thread", Index(), "Its thread. None where the threads of several jobs were merged."),
)
