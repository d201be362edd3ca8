"""`pex suspend`: switch a session's collection off for now."""

import click

from pex.cli.options import current_library, library_option
from pex.runner import lifecycle
from pex.session.session import Session


@click.command("suspend")
@click.argument("session")
@library_option
def command(session: str) -> None:
    """Switch collection off until `pex resume`. The jobs run at full speed meanwhile.

    \b
    Example:
      pex suspend NIGHT
    """
    lifecycle.suspend(Session(current_library(), session))
