"""What `records` and `import` share: the dump that they read."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, cast

import click

from pex.model.errors import PexError
from pex.model.progress import progress
from pex.zos.dump import Dump

STANDARD_INPUT = "-"

dump_argument = click.argument("file", type=click.Path(allow_dash=True, readable=False))
salvage_option = click.option("--salvage", is_flag=True, help="Of a damaged dump, take what lies before the damage.")


def inputs(file: str) -> list[Path]:
    """The files that --output must not replace."""
    return [] if file == STANDARD_INPUT else [Path(file)]


@contextmanager
def open_dump(file: str, *, salvage: bool) -> Iterator[Dump]:
    if file == STANDARD_INPUT and (sys.stdin is None or sys.stdin.isatty()):
        raise PexError("- reads the dump from a pipe, and there is none. Give a file's name.")
    with click.open_file(file, "rb") as stream:
        size = None if file == STANDARD_INPUT else os.stat(file).st_size
        with progress("Reading the dump", size) as advance:
            name = "Standard input" if file == STANDARD_INPUT else file
            yield Dump(name, cast(BinaryIO, stream), salvage=salvage, advance=advance)
