"""`pex snapshot`: save a session's data so far."""

from pathlib import Path

import click

from pex.cli.options import current_library, library_option, output_option, replace_option, say_saved
from pex.runner import lifecycle
from pex.session.session import Session


@click.command("snapshot")
@click.argument("session")
@output_option("Where to save it.", required=True)
@replace_option
@library_option
def command(session: str, output: Path, replace: bool) -> None:
    """Save the data so far as a collection. The session goes on.

    \b
    Example:
      pex snapshot NIGHT --output so-far.pex
    """
    library = current_library()
    lifecycle.snapshot(Session(library, session), output, replace=replace)
    say_saved(library, output)
