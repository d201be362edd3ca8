"""`pex resume`: switch a session's collection on again."""

import click

from pex.cli.options import current_library, library_option
from pex.runner import lifecycle
from pex.session.session import Session


@click.command("resume")
@click.argument("session")
@library_option
def command(session: str) -> None:
    """Switch a suspended session's collection on again.

    \b
    Example:
      pex resume NIGHT
    """
    lifecycle.resume(Session(current_library(), session))
