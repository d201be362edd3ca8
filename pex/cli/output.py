"""How a command prints data: in a --format, to standard output or --output, with colour only where it is wanted."""

import os
import shutil
import stat
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import Any

import click

from pex.cli.options import Command, abandon, check_output, output_option, replace_option, say, wants_colour
from pex.cli.progress import wipe_progress
from pex.files import atomic_write
from pex.model.errors import PexError
from pex.render.formats.plain import PLAIN_FORMATS, Table
from pex.render.page import Page


@dataclass(frozen=True)
class Output:
    format: str
    path: Path | None
    replace: bool

    def check(self, *inputs: Path) -> None:
        if self.path is not None:
            check_output(self.path, *inputs, replace=self.replace)

    @property
    def page(self) -> Page:
        if self.path is not None:
            return Page(for_print=True)
        return Page(shutil.get_terminal_size((Page.width, 0)).columns, wants_colour(sys.stdout))

    def write(self, pieces: Iterable[str]) -> None:
        """An output file is readable only by its owner, as a report may hold source text."""
        if self.path is None:
            print_data(pieces)
            return
        with suppress(BrokenPipeError), atomic_write(self.path, replace=self.replace, mode=0o600) as stream:
            stream.writelines(piece.encode() for piece in pieces)

    def write_table(self, table: Table) -> None:
        self.write(PLAIN_FORMATS[self.format](table, self.page))
        if self.format == "csv":
            for warning in table.warnings:
                say(warning)


def output_options(format_help: str = "Default: table.") -> Callable[[Command], Command]:
    """Adds --format, --output and --replace, which reach the command as its one argument `output`."""

    def decorate(command: Command) -> Command:
        @click.option(
            "--format",
            "format_name",
            type=click.Choice(list(PLAIN_FORMATS), case_sensitive=False),
            default="table",
            help=format_help,
        )
        @output_option("Write to this file.")
        @replace_option
        @wraps(command)
        def with_output(format_name: str, output: Path | None, replace: bool, **others: Any) -> None:
            if replace and output is None:
                raise PexError("--replace applies only to the file of --output. Name one, or leave it out.")
            command(output=Output(format_name, output, replace), **others)

        return with_output

    return decorate


def print_data(pieces: Iterable[str]) -> None:
    """Writes to standard output, as UTF-8 whatever the locale. A closed pipe is not an error."""
    shares_screen = _may_reach_screen()
    try:
        for piece in pieces:
            if shares_screen:
                wipe_progress(for_good=True)
                shares_screen = False
            sys.stdout.buffer.write(piece.encode())
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        abandon(sys.stdout)


def _may_reach_screen() -> bool:
    """Whether standard output is a terminal, or a pipe that may lead to a pager."""
    return os.isatty(1) or stat.S_ISFIFO(os.fstat(1).st_mode)
