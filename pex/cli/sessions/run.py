"""`pex run`: collect from a command, in the foreground."""

import os
import shutil
import sys

import click

from pex.cli.options import (
    current_library,
    library_option,
    reference_to,
    replace_option,
    say,
    wants_colour,
    with_example,
)
from pex.cli.progress import wipe_progress
from pex.definition.lookup import find_definition
from pex.model.errors import PexError
from pex.runner import lifecycle
from pex.runner.foreground import Foreground
from pex.runner.launch import find_program
from pex.runtimes.languages import example
from pex.session.session import Request


@with_example("app")
@click.command("run")
@click.argument("definition")
@click.argument("command_line", metavar="-- COMMAND...", nargs=-1, type=click.UNPROCESSED)
@click.option("--name", metavar="SESSION", help="Of the session and its collection. Default: the definition and time.")
@click.option("--output", "-o", metavar="FILE", help="Save the collection there, and not in the library.")
@click.option("--wait-all", is_flag=True, help="Stay until the last descendant has ended, as a daemon does later.")
@click.option("--quiet", "-q", is_flag=True, help="Print no report.")
@replace_option
@library_option
def command(
    definition: str,
    command_line: tuple[str, ...],
    name: str | None,
    output: str | None,
    wait_all: bool,
    quiet: bool,
    replace: bool,
) -> None:
    """Run a command and collect from it and all its descendants.

    The command keeps its input, output and signals, and pex ends with its status. A short report goes to standard
    error. A descendant that outlives the command makes the collection incomplete, unless --wait-all is given.

    \b
    Example:
      pex run CALLTREE -- {example} --verbose
    """
    if not command_line:
        raise PexError(f"There is no command to run. Put it after --, as in: pex run {definition} -- {example('app')}")
    library = current_library()
    found = find_definition(definition, library)
    find_program(command_line[0])
    request = Request(list(command_line), output=output and os.path.abspath(output), replace=replace)
    session = lifecycle.create(library, name or library.fresh_name(found.name), found, request)
    foreground = Foreground(session)
    wipe_progress(for_good=quiet)
    if foreground.notice and not quiet:
        say(foreground.notice)
    status = foreground.run(
        [] if quiet else ["pex.render.terminal.table"], wait_all=wait_all, say=None if quiet else say
    )
    try:
        collection = foreground.finish()
        if collection and not quiet:
            from pex.render.terminal.table import short_report  # Imports numpy, which must not delay the job.

            width = os.get_terminal_size(2).columns if sys.stderr.isatty() else 0
            colour = wants_colour(sys.stderr)
            reference = reference_to(library, session.destination)
            click.echo(
                "\n" + short_report(collection, width or shutil.get_terminal_size((100, 0)).columns, colour, reference),
                err=True,
            )
    except (PexError, OSError) as error:
        say(str(error))
    except (MemoryError, ImportError):
        say(f"Memory ran out, or a library would not load. If the data is not saved yet: pex stop {session.name}")
    sys.exit(status)
