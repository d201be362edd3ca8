"""`pex view`: writes a collection as one HTML file, and opens it."""

import os
import webbrowser
from dataclasses import replace as changed
from pathlib import Path
from typing import Any

import click

from pex.analysis.query.query import Query
from pex.cli.options import check_output, current_library, library_option, output_option, replace_option, say
from pex.cli.reports.query_options import apply_indexing_options, event_options, indexing_options
from pex.files import atomic_write
from pex.records.reader import read_collection
from pex.render.units import size
from pex.render.viewer.content import content_of
from pex.render.viewer.document import document


@click.command("view")
@click.argument("reference", metavar="[COLLECTION]", required=False)
@output_option("Default: the collection's name with .html, here.")
@click.option("--open/--no-open", "opens", default=None, help="Open it in a browser. Default: if there is a desktop.")
@click.option("--all", "unfolded", is_flag=True, help="Fold neither recursion nor import machinery.")
@event_options
@indexing_options
@replace_option
@library_option
def command(reference: str | None, output: Path | None, opens: bool | None, replace: bool, **options: Any) -> None:
    """Write a collection as one HTML file: tables, flame graph, call graph, source and time line.

    The file needs no server and no network, so it can be mailed. COLLECTION is a file, or a name in the library.
    Without it, the newest one is used.

    \b
    Examples:
      pex view                                the newest collection
      pex view NIGHTLY --output ticket.html   a file to attach
      pex view --from 1.5s --to 2s            a part of a long trace
    """
    query = Query(**options)
    path = current_library().find_collection(reference)
    target = output or Path(f"{path.stem}.html")
    check_output(target, path, replace=replace or target.is_file())
    collection = read_collection(path)
    apply_indexing_options(
        collection, changed(query, type="profile", since_ns=None, until_ns=None, jobs=(), threads=(), events=())
    )
    content = content_of(collection, query)
    page = document(content)
    # Looking at a collection again overwrites nothing, and so needs no --replace.
    if not (target.is_file() and target.stat().st_size == len(page) and target.read_bytes() == page):
        with atomic_write(target, replace=replace, mode=0o600) as stream:
            stream.write(page)
    for notice in content["notices"]:
        say(notice)
    say(f"Wrote {target} ({size(len(page))}).")
    if opens is None:
        opens = target.is_file() and bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))
    if opens and not webbrowser.open(target.resolve().as_uri()):
        say("No browser could be started. Open the file in one, or name one in BROWSER.")
