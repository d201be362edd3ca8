"""Adding, changing and removing the files that hold definitions, and filters: triggers that are kept apart."""

import stat
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from pex.definition.lookup import SUFFIX, definition_files, find_by_name, is_path
from pex.definition.spelling import suggestion
from pex.definition.toml import name_from_stem, read_definition, read_text
from pex.files import atomic_write
from pex.library import Library, checked_name
from pex.model.errors import PexError

if TYPE_CHECKING:
    from pex.definition.model import Definition
    from pex.definition.selection import ProgramPattern


@dataclass(frozen=True)
class Saved:
    definition: "Definition"
    path: Path
    source: Path | None
    """The file that was edited, which is `path` for a change in place. None for a new definition."""
    dropped: list[str]
    written: bool
    """False if the file already had these settings."""


def save_definition(
    reference: str,
    changes: Mapping[str, object],
    library: Library,
    *,
    unset: Sequence[str] = (),
    output: Path | None = None,
    replace: bool = False,
) -> Saved:
    """Changes the file that `reference` finds, or adds one to the library. A shipped file is copied, never changed.

    With `output` the result goes there instead. With `replace` nothing of what the destination held is kept.
    """
    from pex.definition.edit import edit  # Removing a definition need not wait for tomlkit and pydantic.

    name = name_from_stem(Path(reference).stem) if is_path(reference) else checked_name(reference)
    source, target, original = _files(reference, name, library)
    path = output or target
    if replace and source and source.resolve() == path.resolve():
        source = original
    in_place = output is None and source == path

    old_text = read_text(source) if source else f'dfn = "{name}"\ntype = "*STATS"\n'
    edited = edit(old_text, changes, unset, origin=str(source or path), name=name)
    text = edited.text
    if not in_place and edited.definition.name != name_from_stem(path.stem):
        text = edit(text, {"dfn": edited.definition.name}, (), origin=str(path), name=name).text

    written = not in_place or text != old_text
    if written:
        if path.parent == library.definitions:
            library.create()
        mode = stat.S_IMODE(path.stat().st_mode) if in_place else 0o666
        with atomic_write(path, replace=replace or in_place, mode=mode) as file:
            file.write(text.encode())
    return Saved(edited.definition, path, source, edited.dropped, written)


def add_definition(name: str, settings: Mapping[str, object], library: Library, *, replace: bool) -> Path:
    """Adds a definition with these settings and no others, even where it hides a shipped definition."""
    _, path, _ = _files(name, name, library)
    if path.exists() and not replace:
        raise PexError(f"{name} already exists as {path}. Change it with CHGPEXDFN, remove it, or add --replace.")
    library.create()
    _write_new(name, settings, path, replace=replace)
    return path


def _write_new(name: str, settings: Mapping[str, object], path: Path, *, replace: bool) -> None:
    from pex.definition.edit import edit

    text = edit("", {"dfn": name, **settings}, (), origin=str(path), name=name).text
    with atomic_write(path, replace=replace) as file:
        file.write(text.encode())


def remove_definition(name: str, library: Library) -> Path:
    """Removes from the library only: the other files are the user's own or the package's."""
    name = checked_name(name)
    files = definition_files(library)
    stored = [file for file in files if file.location == "library"]
    if file := find_by_name(name, stored):
        file.path.unlink()
        return file.path
    if file := find_by_name(name, files):
        if file.location == "shipped":
            raise PexError(f"{name} is shipped with pex and cannot be removed. The library holds no version of it.")
        raise PexError(f"{name} is the file {file.path}, outside the library. Delete that file to remove it.")
    hint = suggestion(name, [file.name for file in stored]) or " `pex list definitions` shows what there is."
    raise PexError(f"There is no definition {name} in {library.root}.{hint}")


def _files(reference: str, name: str, library: Library) -> tuple[Path | None, Path, Path | None]:
    """The file that holds the definition now, the one that is to hold it, and the shipped one of that name."""
    if is_path(reference):
        path = Path(reference)
        return path if path.exists() else None, path, None
    files = definition_files(library)
    found = find_by_name(name, files)
    shipped = find_by_name(name, [file for file in files if file.location == "shipped"])
    target = found.path if found and found != shipped else library.definitions / (name + SUFFIX)
    return found.path if found else None, target, shipped.path if shipped else None


def add_filter(name: str, settings: Mapping[str, object], library: Library, *, replace: bool) -> Path:
    """A filter's file has a definition's syntax."""
    path = _filter_path(name, library)
    if path.exists() and not replace:
        raise PexError(f"There is already a filter {name}. Remove it with RMVPEXFTR, or add --replace.")
    library.create()
    library.filters.mkdir(mode=0o700, exist_ok=True)
    _write_new(name, settings, path, replace=replace)
    return path


def trigger_of(name: str, library: Library) -> "ProgramPattern | None":
    if not (path := _filter_path(name, library)).exists():
        raise PexError(f"There is no filter {name} in {library.root}. ADDPEXFTR adds one.")
    return read_definition(path).trigger


def _filter_path(name: str, library: Library) -> Path:
    return library.filters / (checked_name(name) + SUFFIX)
