"""`pex stop`: end a session and save its collection."""

from pathlib import Path

import click

from pex.cli.options import current_library, library_option, output_option, replace_option, say_saved
from pex.model.errors import PexError
from pex.runner import lifecycle
from pex.session.session import Session


@click.command("stop")
@click.argument("session")
@output_option("Save there, not in the library.")
@click.option("--discard", is_flag=True, help="Save nothing.")
@replace_option
@library_option
def command(session: str, output: Path | None, discard: bool, replace: bool) -> None:
    """End a session and save its collection. The jobs carry on.

    \b
    Example:
      pex stop NIGHT
      pex report NIGHT --tree
    """
    if discard and (output or replace):
        raise PexError(f"--discard saves nothing, so it cannot go with {'--output' if output else '--replace'}.")
    library = current_library()
    if discard:
        lifecycle.discard(Session(library, session))
    else:
        say_saved(library, lifecycle.stop(Session(library, session), output, replace=replace))
