"""`pex doctor`: what works on this machine, and how to get the rest."""

import json
import shutil
import textwrap

import click

from pex.cli.options import current_library, library_option, table_or_json_option
from pex.doctor import PROBES, run_probes
from pex.render.text import printable


@click.command("doctor")
@table_or_json_option
@library_option
def command(format_: str) -> None:
    """Say what works on this machine, and how to get the rest.

    Each way of collecting is tried on a process that is started for the purpose. The status is 0 whatever is found.

    \b
    Example:
      pex doctor
    """
    findings = run_probes(current_library())
    if format_ == "json":
        rows = [{"probe": name, "works": finding.works, "detail": finding.detail} for name, finding in findings]
        click.echo(json.dumps({"probes": rows}, indent=2))
        return
    _print_row("probe", "works", "detail")
    for name, finding in findings:
        _print_row(name, finding.works, finding.detail)


def _print_row(name: str, works: str, detail: str) -> None:
    """Prints a row as soon as its probe has finished. A path is never broken across lines."""
    start = f"{name:{max(map(len, PROBES))}}  {works:6}  "
    room = max(40, shutil.get_terminal_size((120, 24)).columns - len(start))
    lines = textwrap.wrap(printable(detail), room, break_long_words=False, break_on_hyphens=False)
    click.echo(start + ("\n" + " " * len(start)).join(lines))
