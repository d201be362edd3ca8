"""Finding a definition: by its file's path, or by name in ./definitions/, the library and the package."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from pex.definition.spelling import listed, suggestion
from pex.definition.toml import name_from_stem, parse, read_definition, read_text
from pex.library import Library
from pex.model.errors import PexError

if TYPE_CHECKING:
    from pex.definition.model import Definition

SUFFIX = ".toml"
LOCAL = Path("definitions")
SHIPPED = Path(__file__).with_name("shipped")

Location = Literal["local", "library", "shipped"]


@dataclass(frozen=True)
class DefinitionFile:
    path: Path
    location: Location

    @property
    def name(self) -> str:
        return name_from_stem(self.path.stem)

    def declared_name(self) -> str | None:
        """The file's `dfn`, if it has one and can be parsed. The rest of the file need not be valid."""
        try:
            settings = parse(read_text(self.path), origin=str(self.path))
        except PexError:
            return None
        names = (value for key, value in settings.items() if key.strip().lower() == "dfn" and isinstance(value, str))
        return next((name.strip().upper() for name in names), None)


def find_definition(reference: str, library: Library) -> "Definition":
    return read_definition(_find_file(reference, library))


def _find_file(reference: str, library: Library) -> Path:
    """A bare name is looked up before it is tried as a path, so that the program `./payroll` does not hide PAYROLL."""
    if not is_path(reference) and (file := find_by_name(reference, definition_files(library))):
        return file.path
    if os.path.exists(reference) and (is_path(reference) or not os.path.isdir(reference)):
        return Path(reference)
    names = [file.name for file in definition_files(library)]
    hint = suggestion(Path(reference).stem if is_path(reference) else reference, names)
    missing = f"There is no file {reference}." if is_path(reference) else f"There is no definition {reference!r}."
    raise PexError(missing + (hint or " `pex list definitions` shows what there is, and `pex define` adds one."))


def is_path(reference: str) -> bool:
    return "/" in reference or reference.lower().endswith(SUFFIX)


def definition_files(library: Library) -> list[DefinitionFile]:
    """All the files, in look-up order. A folder counts once: in pex's source tree, ./definitions/ is SHIPPED."""
    folders: dict[Location, Path] = {"local": LOCAL, "library": library.definitions, "shipped": SHIPPED}
    if os.path.isdir(LOCAL) and LOCAL.resolve() in (SHIPPED.resolve(), library.definitions.resolve()):
        del folders["local"]
    return [
        DefinitionFile(path, location)
        for location, folder in folders.items()
        if os.path.isdir(folder)
        for path in sorted(folder.iterdir())
        if path.suffix.lower() == SUFFIX and not path.name.startswith(".") and os.path.isfile(path)
    ]


def find_by_name(name: str, files: list[DefinitionFile]) -> DefinitionFile | None:
    """The first file of that name; failing that, the first whose `dfn` is that name."""
    name = name.upper()
    found = [file for file in files if name in (file.name, file.path.stem.upper())]
    found = found or [file for file in files if file.declared_name() == name]
    namesakes = [str(file.path) for file in found if file.location == found[0].location]
    if len(namesakes) > 1:
        raise PexError(f"{listed(namesakes, 'and')} share the name {name}. Rename one, or give a file's path.")
    return found[0] if found else None


def resolves_to(name: str, file: DefinitionFile, files: list[DefinitionFile]) -> bool:
    try:
        return find_by_name(name, files) == file
    except PexError:
        return False
