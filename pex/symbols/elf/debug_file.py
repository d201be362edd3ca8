"""Finding the separate file that holds a stripped program's symbols, where debuggers look for it."""

import zlib
from pathlib import Path

from pex.symbols.elf.file import MALFORMED, Elf

_SYSTEM = Path("/usr/lib/debug")


def candidates(elf: Elf, folder: Path | None) -> list[Path]:
    """`folder` is where the program lies, or None if that directory is not to be trusted."""
    paths = [_SYSTEM / ".build-id" / elf.build_id[:2] / f"{elf.build_id[2:]}.debug"] if elf.build_id else []
    link = Path(elf.section(".gnu_debuglink").data.partition(b"\0")[0].decode("utf-8", "surrogateescape")).name
    if link and folder:
        paths += [folder / link, folder / ".debug" / link, _SYSTEM / folder.relative_to("/") / link]
    return paths


def find_debug_file(elf: Elf, folder: Path | None) -> Elf | None:
    """Accepts only a file of the same build: by its build id, or without that by the link's checksum."""
    for path in candidates(elf, folder):
        try:
            if not path.is_file() or path.samefile(elf.path):
                continue
            debug = Elf(path)
            checksum = int.from_bytes(elf.section(".gnu_debuglink").data[-4:], "little")
            if debug.build_id == elf.build_id and (elf.build_id or zlib.crc32(path.read_bytes()) == checksum):
                return debug
        except (OSError, *MALFORMED):
            continue
    return None
