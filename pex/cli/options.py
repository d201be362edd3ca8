"""What several commands share: common options, and the way messages are printed."""

import os
import shlex
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TextIO

import click

from pex.cli.progress import wipe_progress
from pex.files import check_writable
from pex.library import Library
from pex.model.errors import PexError
from pex.render.text import printable
from pex.runtimes.languages import example

Command = Callable[..., Any]

COMPLETION_VARIABLE = "_PEXPLORE_COMPLETE"
_LIBRARY = "pex.library"


def _remember_library(context: click.Context, _option: click.Parameter, directory: str | None) -> None:
    if directory is not None:
        context.meta[_LIBRARY] = directory


library_option = click.option(
    "--library",
    metavar="DIR",
    expose_value=False,
    callback=_remember_library,
    help="Where definitions, sessions and collections are kept. Default: PEXPLORE_LIBRARY, else your data directory.",
)
"""--library is accepted before and after the command's name. Read it with `current_library`."""

replace_option = click.option("--replace", is_flag=True, help="Overwrite what is already there.")

table_or_json_option = click.option(
    "--format",
    "format_",
    type=click.Choice(["table", "json"], case_sensitive=False),
    default="table",
    show_default=True,
)


def output_option(help_: str, *, required: bool = False) -> Callable[[Command], Command]:
    return click.option(
        "--output", "-o", metavar="FILE", type=click.Path(path_type=Path), required=required, help=help_
    )


def current_library(context: click.Context | None = None) -> Library:
    return Library.locate((context or click.get_current_context()).meta.get(_LIBRARY))


def reference_to(library: Library, collection: Path) -> str:
    """The shortest way to name a collection to another command."""
    if collection.parent == library.collections and library == Library.locate():
        return collection.stem
    here = Path.cwd()
    return str(collection.relative_to(here) if collection.is_relative_to(here) else collection)


def check_output(output: Path, *inputs: Path, replace: bool) -> None:
    """Refuses an output file that is an input or cannot be written. Call this before the work, to waste none."""
    if output.exists() and any(map(output.samefile, inputs)):
        raise PexError(f"{output} is the input itself. Give --output another name.")
    check_writable(output, replace=replace)


def say_saved(library: Library, collection: Path) -> None:
    say(f"Saved. See it with: pex report {shlex.quote(reference_to(library, collection))}")


def say(message: str) -> None:
    """Prints a message on standard error."""
    wipe_progress()
    try:
        click.echo("pex: " + "\n".join(printable(line) for line in message.split("\n")), err=True)
    except BrokenPipeError:
        abandon(sys.stderr)


def with_example(program: str) -> Callable[[click.Command], click.Command]:
    """Puts a command that runs such a program in place of `{example}` in the help."""

    def fill(command: click.Command) -> click.Command:
        command.help = command.help and command.help.replace("{example}", example(program))
        return command

    return fill


def abandon(stream: TextIO) -> None:
    """Redirects a broken pipe to /dev/null. Python would otherwise flush it again at exit, and complain."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def wants_colour(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
