"""`pex export`: writes a collection in another tool's format."""

import shlex
from pathlib import Path

import click

from pex.cli.options import check_output, current_library, library_option, output_option, replace_option, say
from pex.cli.reports.query_options import split_words
from pex.records.reader import read_collection
from pex.render.exports.request import Request
from pex.render.exports.table import EXPORTS, export


@click.command("export")
@click.argument("reference", metavar="[COLLECTION]", required=False)
@click.option("--to", "name", type=click.Choice(list(EXPORTS), case_sensitive=False), required=True, help="The format.")
@output_option("Where to write.", required=True)
@click.option(
    "--metric",
    metavar="METRIC",
    help="The figure that a format holds, or opens with: elapsed, cpu, wait, calls, peak_bytes, samples and so on.",
)
@click.option(
    "--by",
    metavar="WHAT",
    multiple=True,
    callback=split_words,
    help="In a flame graph, keep each host, collection, job or thread apart, or each statement of samples or the heap.",
)
@click.option(
    "--table", metavar="TABLE", help="The table that a parquet file holds. `pex query COLLECTION` lists them."
)
@click.option("--request", "requests", metavar="PATTERN", multiple=True, help="Only the work of these requests.")
@replace_option
@library_option
def command(
    reference: str | None,
    name: str,
    output: Path,
    metric: str | None,
    by: tuple[str, ...],
    table: str | None,
    requests: tuple[str, ...],
    replace: bool,
) -> None:
    """Write a collection in another tool's format.

    COLLECTION is a file, or a name in the library. Without it, the newest one is used.

    \b
    Examples:
      pex export NIGHTLY --to pstats -o run.prof                for snakeviz
      pex export --to folded --metric cpu -o cpu.txt            a flame graph of CPU time
      pex export --to speedscope --by thread -o run.json        one for each thread
      pex export --to pprof -o run.pb.gz                        every metric, for pprof
      pex export --to callgrind -o callgrind.out                every metric, for KCachegrind
      pex export TRACE --to perfetto -o run.pftrace             a timeline
      pex export NIGHTLY --to sqlite -o nightly.db              all the tables of `pex query`
      pex export NIGHTLY --to parquet -o fleet/web1.parquet     one table, for DuckDB or Spark
    """
    path = current_library().find_collection(reference)
    check_output(output, path, replace=replace)
    request = Request(read_collection(path), output, replace, metric, by, table, requests)
    export(name, request)
    for sentence in (*request.collection.warnings, *request.notes):
        say(sentence)
    if output.is_file():
        say(f"Saved. {EXPORTS[name].opening.format(shlex.quote(str(output)))}")
