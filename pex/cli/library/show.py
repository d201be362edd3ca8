"""`pex show`: prints a definition with its defaults."""

import json
from collections.abc import Callable

import click

from pex.cli.options import current_library, library_option
from pex.definition.cl.writer import to_cl
from pex.definition.lookup import find_definition
from pex.definition.model import Definition
from pex.definition.toml import to_toml

_FORMATS: dict[str, Callable[[Definition], str]] = {
    "toml": to_toml,
    "json": lambda definition: json.dumps(definition.settings(), indent=2) + "\n",
    "cl": to_cl,
}


@click.command("show")
@click.argument("name")
@click.option(
    "--format", "format_", type=click.Choice(list(_FORMATS), case_sensitive=False), default="toml", show_default=True
)
@library_option
def command(name: str, format_: str) -> None:
    """Print a definition with its defaults.

    NAME is a definition's name or its file's path. The TOML is a valid definition itself, and the CL is the
    ADDPEXDFN command that makes it.

    \b
    Example:
      pex show CALLTREE
      pex show nightly.toml --format json
      pex show PGMPROF --format cl
    """
    # The text is written as bytes, because TOML is UTF-8 whatever the locale.
    click.echo(_FORMATS[format_](find_definition(name, current_library())).encode(), nl=False)
