"""`pex check`: validates definitions."""

import click

from pex.cli.options import current_library, library_option, say
from pex.cli.output import print_data
from pex.definition.lookup import find_definition
from pex.model.errors import PexError
from pex.render.text import printable


@click.command("check")
@click.argument("references", metavar="FILE...", nargs=-1, required=True)
@library_option
def command(references: tuple[str, ...]) -> None:
    """Validate definitions.

    Each FILE is a path or a definition's name. All are checked, and the status is 2 if any is not valid.

    \b
    Example:
      pex check definitions/*.toml
    """
    valid = True
    for reference in references:
        try:
            definition = find_definition(reference, current_library())
        except PexError as error:
            say(str(error))
            valid = False
        else:
            print_data([f"{printable(reference)}: {definition.name} is a valid {definition.type} definition.\n"])
    if not valid:
        click.get_current_context().exit(2)
