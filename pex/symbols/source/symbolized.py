"""What is known of the sampled addresses of one executable or library."""

from dataclasses import dataclass, field, replace

from pex.symbols.names import Name, unnamed


@dataclass(frozen=True)
class Frame:
    """A function at an address, or one that is inlined there."""

    name: Name
    file: str = ""
    line: int = 0
    paragraph: str = ""
    is_system: bool = False


@dataclass
class Symbolized:
    frames: dict[int, list[Frame]] = field(default_factory=dict)
    """By address: the function that holds it, then each that is inlined there."""
    instructions: dict[int, tuple[int, str]] = field(default_factory=dict)
    """By address: the size and the text."""
    wrappers: set[int] = field(default_factory=set)
    """The addresses in functions that only lead into a COBOL program, and have its name."""
    procedures: dict[Name, tuple[int, int]] = field(default_factory=dict)
    modules: dict[str, tuple[int, int]] = field(default_factory=dict)
    """The first and the last byte of each procedure, and of each module."""
    statements: dict[Name, list[tuple[str, int]]] = field(default_factory=dict)
    """The file and line of all of a procedure's statements, where they are known."""
    md5s: dict[str, str] = field(default_factory=dict)
    built_ns: int | None = None
    why_no_source: str = ""


def by_offset(program: str, addresses: set[int], why_no_source: str) -> Symbolized:
    """Names addresses by their offsets, for a file that cannot be read."""
    frames = {address: [Frame(Name(unnamed(program, address), program))] for address in addresses}
    return Symbolized(frames, why_no_source=why_no_source)


def rename(known: Symbolized, procedures: dict[int, str]) -> None:
    """Makes these addresses stand for whole procedures, of which only the names are known."""
    for address, procedure in procedures.items():
        frame = known.frames[address][0]
        known.frames[address] = [replace(frame, name=Name(procedure, frame.name.module), file="", line=0)]
