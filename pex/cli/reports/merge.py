"""`pex merge`: adds collections up."""

from pathlib import Path

import click

from pex.analysis.merge.collections import merge
from pex.cli.options import current_library, library_option, output_option, replace_option, say, say_saved
from pex.files import check_writable
from pex.model.progress import tracked
from pex.records.reader import read_collection
from pex.records.writer import write_collection


@click.command("merge")
@click.argument("references", metavar="COLLECTION...", nargs=-1, required=True)
@output_option("Where to save the sum.", required=True)
@replace_option
@library_option
def command(references: tuple[str, ...], output: Path, replace: bool) -> None:
    """Add up collections of one type, from many runs or many hosts. Reports can still tell them apart.

    Each COLLECTION is a file or a name in the library, and may itself be a merged one.

    \b
    Examples:
      pex merge fleet/*.pex --output all.pex
      pex report all.pex --by host,procedure
      pex merge week.pex TONIGHT --output week.pex --replace
    """
    library = current_library()
    paths = [library.find_collection(reference) for reference in references]
    check_writable(output, replace=replace)
    merged = merge([read_collection(path) for path in tracked(paths, "Reading")], references, output.stem.upper())
    write_collection(merged, output, replace=replace)
    for warning in merged.warnings:
        say(warning)
    say_saved(library, output)
