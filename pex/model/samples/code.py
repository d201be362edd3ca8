"""The code that samples fall in: executables and libraries, locations in them, and their source."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Image:
    """A native executable or library. All its addresses are those of its file, as a disassembler shows them."""

    program: str
    path: str
    is_system: bool
    """A library of the system or of a language's runtime, as against the application's own code."""
    build_id: str = ""
    """In hexadecimal. Empty if it has none, or its file could not be read."""
    code_hash: str = ""
    """SHA-256 of its machine code, which stripping leaves alone. Empty if its file could not be read."""
    address_from: int | None = None
    address_to: int | None = None
    """The last byte of its code."""
    why_no_source: str = ""
    """A sentence with the cause and the cure, if its statements are not known."""


@dataclass(frozen=True)
class SourceFile:
    path: str
    digest: str = ""
    """SHA-256 of the whole file as it was when the program ran. Empty if that is not known."""
    lines: dict[int, str] = field(default_factory=dict)
    """The text of the sampled procedures, by line number."""
    why_no_text: str = ""
    """A sentence with the cause and the cure, if `lines` is empty."""
    compiled_md5: str = ""
    """The MD5 of the file as the compiler read it, if the debug data has that."""
    built_ns: int | None = None
    """When the program that was compiled from it was written, counted from 1970."""


@dataclass(frozen=True)
class Location:
    """A line of Python, or a native instruction or pane in one function. Each function inlined there has its own."""

    symbol: int
    """The index in `Collection.symbols`."""
    source: int | None = None
    """The index in `Profile.sources` of the statement's file."""
    line: int | None = None
    image: int | None = None
    """The index in `Profile.images`."""
    address: int | None = None
    """In a caller, that of a byte of the call."""
    size: int = 1
    """The bytes of the instruction or pane."""
    instruction: str = ""
    """Disassembled. Empty for a pane, and for a location that is only ever a caller."""
    paragraph: str = ""
    """The COBOL paragraph, or empty."""
    is_inlined: bool = False
    """Whether it is part of the same machine frame as the location above it."""
    is_system: bool = False
    """In a system library or the kernel, in Python's standard library or an installed package, or inlined from one."""


@dataclass(frozen=True)
class Extent:
    """Where a procedure that is on a stack lies, or a module of a sampled image, whether or not that has samples."""

    program: str
    module: str
    symbol: int | None = None
    """The index in `Collection.symbols`. None for a whole module."""
    address_from: int | None = None
    address_to: int | None = None
    """The code's last byte. Code that the compiler moved far away, such as a cold part, may lie outside."""
    source: int | None = None
    first_line: int | None = None
    last_line: int | None = None
