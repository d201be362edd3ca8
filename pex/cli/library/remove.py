"""`pex remove`: deletes a definition or a collection from the library."""

from difflib import get_close_matches
from pathlib import Path

import click

from pex.cli.options import current_library, library_option, say
from pex.definition.lookup import definition_files
from pex.definition.store import remove_definition
from pex.library import Library
from pex.model.errors import PexError


@click.command("remove")
@click.argument("kind", type=click.Choice(["definition", "collection"], case_sensitive=False))
@click.argument("name")
@library_option
def command(kind: str, name: str) -> None:
    """Remove a definition or a collection from the library.

    Files outside the library are never touched.

    \b
    Example:
      pex remove definition PAYROLL
      pex remove collection NIGHTLY
    """
    library = current_library()
    if "/" in name:
        raise PexError(f"{name} is a path. Give a name in the library: `pex list {kind}s` shows them.")
    if kind == "collection":
        say(f"Removed {_remove_collection(name, library)}")
        return
    say(f"Removed {remove_definition(name, library)}")
    if other := next((file for file in definition_files(library) if file.name == name.upper()), None):
        say(f"{other.name} now means the {other.location} definition, {other.path}")


def _remove_collection(name: str, library: Library) -> Path:
    stored = {path.stem.upper(): path for path in library.stored_collections()}
    if path := stored.get(name.upper()):
        path.unlink()
        return path
    if name.upper() in (session.name for session in library.sessions.glob("*")):
        raise PexError(f"{name.upper()} is still a session. `pex stop {name.upper()} --discard` ends and removes it.")
    nearest = get_close_matches(name.upper(), stored, n=1)
    advice = f"Did you mean {nearest[0]}?" if nearest else "`pex list collections` shows what there is."
    raise PexError(f"There is no collection {name} in {library.root}. {advice}")
