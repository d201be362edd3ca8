"""`pex snapshot`: save a session's data so far."""

from pathlib import Path

import click

from pex.cli.options import current_library, library_option, replace_option, say_saved
from pex.collector import steering
from pex.collector.session import Session


@click.command("snapshot")
@click.argument("session")
@click.option(
    "--output", "-o", metavar="FILE", type=click.Path(path_type=Path), required=True, help="Where to save it."
)
@replace_option
@library_option
def command(session: str, output: Path, replace: bool) -> None:
    """Save the data so far as a collection. The session goes on.

    \b
    Example:
      pex snapshot NIGHT --output so-far.pex
    """
    library = current_library()
    steering.snapshot(Session(library, session), output, replace=replace)
    say_saved(library, output)
