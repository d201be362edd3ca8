"""Filters: triggers that the library keeps apart from any definition, in files with a definition's syntax."""

from collections.abc import Mapping
from pathlib import Path

from pex.definition.lookup import SUFFIX
from pex.definition.selection import ProgramPattern
from pex.definition.store import write_new
from pex.definition.toml import read_definition
from pex.library import Library, checked_name
from pex.model.errors import PexError


def add_filter(name: str, settings: Mapping[str, object], library: Library, *, replace: bool) -> Path:
    path = _path(name, library)
    if path.exists() and not replace:
        raise PexError(f"There is already a filter {name}. Remove it with RMVPEXFTR, or add --replace.")
    library.create()
    library.filters.mkdir(mode=0o700, exist_ok=True)
    write_new(name, settings, path, replace=replace)
    return path


def trigger_of(name: str, library: Library) -> ProgramPattern | None:
    if not (path := _path(name, library)).exists():
        raise PexError(f"There is no filter {name} in {library.root}. ADDPEXFTR adds one.")
    return read_definition(path).trigger


def _path(name: str, library: Library) -> Path:
    return library.filters / (checked_name(name) + SUFFIX)
