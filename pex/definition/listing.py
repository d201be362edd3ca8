"""Listing the available definitions, for `pex list`."""

from dataclasses import dataclass

from pex.definition.lookup import DefinitionFile, definition_files, find_by_name
from pex.definition.model import Definition
from pex.definition.toml import read_definition
from pex.library import Library
from pex.model.errors import PexError


@dataclass(frozen=True)
class DefinitionSummary:
    name: str
    """The name that finds the definition: its `dfn` if that leads to this file, and else the file's name."""
    file: DefinitionFile
    definition: Definition | None
    """None if the file is not valid."""
    hidden: bool
    """Whether the name finds another file first."""


def list_definitions(library: Library) -> list[DefinitionSummary]:
    files = definition_files(library)
    return sorted((_summary(file, files) for file in files), key=lambda summary: summary.name)


def _summary(file: DefinitionFile, files: list[DefinitionFile]) -> DefinitionSummary:
    try:
        definition = read_definition(file.path)
    except PexError:
        definition = None
    if definition and _resolves_to(definition.name, file, files):
        return DefinitionSummary(definition.name, file, definition, hidden=False)
    return DefinitionSummary(file.name, file, definition, hidden=not _resolves_to(file.name, file, files))


def _resolves_to(name: str, file: DefinitionFile, files: list[DefinitionFile]) -> bool:
    try:
        return find_by_name(name, files) == file
    except PexError:
        return False
