"""Making a map file from a debug build and its sources."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from pex.arch.current import machine
from pex.files import atomic_write, check_writable
from pex.model.errors import PexError
from pex.model.progress import tracked
from pex.model.samples.code import SourceFile
from pex.symbols.cobol import is_cobol
from pex.symbols.dwarf.lines import source_files
from pex.symbols.dwarf.outline import Dwarf
from pex.symbols.go import go_table
from pex.symbols.source.cobol_lines import is_generated
from pex.symbols.source.files import Content, NoText, anything, check_folders, choose, moved, read
from pex.symbols.source.images import UNREADABLE, open_build
from pex.symbols.source.map_file import write_map
from pex.symbols.source.symbolize import Build
from pex.symbols.source.system_code import is_system_file


@dataclass
class MapSources:
    sources: dict[str, Content] = field(default_factory=dict)
    missing: list[str] = field(default_factory=list)
    """The paths of the files that were not found."""
    mismatches: list[str] = field(default_factory=list)
    """A sentence for each file that is not the one that was compiled."""


def make_map(
    program: Path, output: Path, source_paths: Sequence[Path], *, replace: bool, ignore_mismatch: bool
) -> MapSources:
    check_writable(output, replace=replace)
    check_folders(source_paths)
    if not program.is_file():
        raise PexError(f"{program} is not a file. Give the path of an executable or a shared library.")
    if output.exists() and output.samefile(program):
        raise PexError(f"{output} is the program itself. Give the map another name.")
    real = program.resolve()
    try:
        build = open_build(real, real.parent, anything)
        files, has_cobol = _source_files(build), is_cobol(build.elf)
    except OSError as error:
        raise PexError(f"Cannot read {program}: {error.strerror}.") from error
    except UNREADABLE as error:
        raise PexError(
            f"{program} is not an {machine.TITLE} executable or shared library, or is damaged. A script needs no map."
        ) from error
    if not build.elf.code:
        raise PexError(f"{program} holds no code. If it is a separate debug file, give the program that links to it.")
    if not build.elf.first_address and not build.elf.bytes_at(0, 1):
        raise PexError(f"{program} is not linked. Give the executable or shared library that it goes into.")
    if not files:
        option = "cobc -g" if has_cobol else "-g"
        raise PexError(
            f"{program} has no debug data for its own code. Build it with {option}, and index it before it is stripped."
        )
    found = MapSources()
    for path, md5 in tracked(sorted(files.items()), "Reading source files"):
        _find_source(SourceFile(path, compiled_md5=md5, built_ns=build.built_ns), source_paths, ignore_mismatch, found)
    if has_cobol:
        found.missing = [path for path in found.missing if not is_generated(path)]
    with atomic_write(output, replace=replace, mode=0o600) as stream:
        write_map(stream, real.name, build, found.sources)
    return found


def _source_files(build: Build) -> dict[str, str]:
    """The application's own source files, each with its MD5 or nothing."""
    if go := go_table(build.elf):
        return {path: "" for path in go.files() if path.endswith((".go", ".s")) and not go.is_system("", path)}
    files = source_files(Dwarf(build.debug or build.elf))
    return {path: md5 for path, md5 in files.items() if not is_system_file(path) and not path.endswith(">")}


def _find_source(source: SourceFile, source_paths: Sequence[Path], ignore_mismatch: bool, found: MapSources) -> None:
    candidates = list(moved(source.path, source_paths))
    with suppress(NoText):
        candidates.insert(0, read(source.path))
    if not candidates:
        found.missing.append(source.path)
        return
    content, fault = choose(source, candidates)
    found.mismatches += [fault] * bool(fault)
    if ignore_mismatch or not fault:
        found.sources[source.path] = content
