"""`pex import`: makes a collection of an SMF dump from z/OS."""

import re
from pathlib import Path

import click

from pex.cli.options import check_output, current_library, library_option, output_option, replace_option, say, say_saved
from pex.cli.smf.dumps import STANDARD_INPUT, dump_argument, inputs, open_dump, salvage_option
from pex.library import checked_name
from pex.records.writer import write_collection
from pex.zos.importer import import_dump
from pex.zos.prose import contents

_LONGEST_NAME = 64


@click.command("import")
@dump_argument
@output_option("Where to save it. Default: the library.")
@click.option("--name", metavar="NAME", help="The collection's name. Default: that of the dump's file.")
@click.option(
    "--type",
    "types",
    type=click.Choice(["30", "116"]),
    multiple=True,
    help="Only these records: 30, jobs and steps, or 116, MQ calls. Default: both.",
)
@salvage_option
@replace_option
@library_option
def command(
    file: str, output: Path | None, name: str | None, types: tuple[str, ...], salvage: bool, replace: bool
) -> None:
    """Make a collection of the accounting records in an SMF dump from z/OS.

    Type 30 becomes a tree of system, job, step and program, and type 116 one of connection, queue and MQ call. With -,
    FILE is standard input.

    \b
    Examples:
      pex import night.smf --output night.pex
      pex report night.pex --by program
      pex import night.smf --type 116 --name QUEUES
      cat monday.smf tuesday.smf | pex import - --name WEEK
    """
    library, name = current_library(), checked_name(_name_of(file) if name is None else name)
    if output is None:
        library.create()
        output = library.collection_path(name)
    check_output(output, *inputs(file), replace=replace)
    with open_dump(file, salvage=salvage) as dump:
        collection = import_dump(dump, name, [int(number) for number in types])
    write_collection(collection, output, replace=replace)
    for sentence in (*collection.warnings, contents(collection)):
        say(sentence)
    say_saved(library, output)


def _name_of(file: str) -> str:
    stem = "" if file == STANDARD_INPUT else re.sub(r"[^A-Za-z0-9_$#@.-]", "_", Path(file).stem)
    return stem.lstrip(".-")[:_LONGEST_NAME] or "SMF"
