"""`pex schema`: prints the JSON Schema of definitions."""

import json

import click

from pex.cli.output import print_data
from pex.definition.schema import definition_schema


@click.command("schema")
def command() -> None:
    """Print a JSON Schema of definitions, for editors.

    With it, an editor completes a definition's keys and values, and marks mistakes. Save it, and name it on the
    definition's first line: `#:schema ./pex.schema.json`.

    \b
    Example:
      pex schema > definitions/pex.schema.json
    """
    print_data([json.dumps(definition_schema(), indent=2), "\n"])
