"""`pex index`: make a map from a program's addresses to its source statements."""

import shlex
from pathlib import Path

import click

from pex.cli.options import output_option, replace_option, say
from pex.model.words import first_few
from pex.render.units import counted

_LISTED = 5


@click.command("index")
@click.argument("program", type=click.Path(path_type=Path))
@output_option("Where to save the map.", required=True)
@click.option(
    "--source-path",
    "source_paths",
    metavar="DIR",
    type=click.Path(path_type=Path),
    multiple=True,
    help="Where to look for source files that have moved. May be repeated.",
)
@click.option("--ignore-mismatch", is_flag=True, help="Take source files that have changed since the build too.")
@replace_option
def command(program: Path, output: Path, source_paths: tuple[Path, ...], ignore_mismatch: bool, replace: bool) -> None:
    """Make a map file from a debug build and its sources, for reports on the stripped build.

    \b
    Example:
      pex index build/payroll --output payroll.map
      pex report --map payroll.map --by statement
    """
    from pex.symbols.source.make_map import make_map

    found = make_map(program, output, source_paths, replace=replace, ignore_mismatch=ignore_mismatch)
    if found.mismatches:
        left_out = "Left out. Rebuild, give the right directory with --source-path, or add --ignore-mismatch."
        say(first_few(found.mismatches, _LISTED, "\n"))
        say("Taken all the same." if ignore_mismatch else left_out)
    if found.missing:
        say(f"Not found: {first_few(found.missing, _LISTED)}. Give their directory with --source-path.")
    saved = counted(len(found.sources), "source file")
    say(f"Saved, with {saved}. Use it with: pex report --map {shlex.quote(str(output))}")
