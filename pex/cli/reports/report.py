"""`pex report`: prints a collection as a table or as data."""

import sys
from typing import Any

import click

from pex.analysis.query.query import Query
from pex.analysis.report_types import HEAP_REPORT_TYPES, REPORT_TYPES, SAMPLED_REPORT_TYPES, TRACE_REPORT_TYPES
from pex.analysis.reports import build_report
from pex.cli.options import current_library, library_option, say
from pex.cli.output import Output, output_options
from pex.cli.reports.query_options import (
    apply_indexing_options,
    event_options,
    indexing_options,
    reject_nan,
    split_words,
)
from pex.model.errors import PexError
from pex.records.reader import read_collection
from pex.render.formats.table import FORMATS

_SCREEN_ROWS = 25
_TYPES = list(REPORT_TYPES | SAMPLED_REPORT_TYPES | TRACE_REPORT_TYPES | HEAP_REPORT_TYPES)


@click.command("report")
@click.argument("reference", metavar="[COLLECTION]", required=False)
@click.option("--flat", is_flag=True, help="A ranked list.")
@click.option(
    "--tree",
    is_flag=True,
    help="The call tree. For a program profile, code within code; for --type task, the process tree.",
)
@click.option(
    "--type",
    type=click.Choice(_TYPES, case_sensitive=False),
    metavar="TYPE",
    help="stats: procedures. callers: who called each. waits: why each waited. task: jobs. skipped: native functions "
    "that could not be patched. requests: latency by route. sql: SQL statements. profile: samples. svc: system calls. "
    "heap: who held the peak and who leaked. growth: whose memory keeps growing. "
    "memory: what each job's peak by the kernel's count was made of. "
    "On a trace, also trace: events in order. stacks: where each thread was last. io, locks, traffic, commits: "
    "summaries.",
)
@click.option(
    "--by",
    metavar="WHAT",
    multiple=True,
    callback=split_words,
    help="A row for each job, thread, program, module, class or procedure, or a pair such as thread,procedure. "
    "In a merged collection, also host or collection. "
    "With samples or a heap, also statement, and with samples paragraph, instruction or range. "
    "On a trace, also file, peer, port, lock or database.",
)
@click.option("--sort", metavar="COLUMN", help="Order by this column, such as cpu, wait, calls or cum_read_bytes.")
@click.option("--top", type=click.IntRange(min=1), metavar="N", help="Only the first N rows; in a tree, the heaviest.")
@click.option(
    "--min-percent",
    type=click.FloatRange(0, 100),
    metavar="P",
    callback=reject_nan,
    help="Only rows with at least this share of the sort column.",
)
@click.option(
    "--depth", type=click.IntRange(min=0), metavar="N", help="Only this far down a tree or trace. Roots are 0."
)
@click.option("--match", metavar="PATTERN", multiple=True, help="Only these names, as in 'parse*' or 'json.*'.")
@event_options
@click.option("--under", metavar="PATTERN", multiple=True, help="Only events or allocations below such a procedure.")
@click.option(
    "--request", "requests", metavar="PATTERN", multiple=True, help="Only the work of these requests, as in 'GET /a/*'."
)
@click.option(
    "--slowest", type=click.IntRange(min=1), metavar="N", help="The call trees of the N slowest requests of each name."
)
@click.option("--last", type=click.IntRange(min=1), metavar="N", help="Only the last N events.")
@click.option("--all", "unfolded", is_flag=True, help="Fold nothing: not small rows, recursion or import machinery.")
@click.option("--columns", metavar="A,B", multiple=True, callback=split_words, help="These columns, in this order.")
@click.option("--forbid", metavar="PATTERN", multiple=True, help="List calls of these procedures; status 1 if any.")
@click.option("--range", "ranges", metavar="[PROGRAM:]FROM-TO", multiple=True, help="Samples at these hex addresses.")
@click.option("--charge-back", is_flag=True, help="Give a library's samples or memory to the code that called it.")
@click.option("--source", is_flag=True, help="Annotated listings of the procedures with most samples or memory.")
@click.option("--callers", is_flag=True, help="A row for each procedure and each of its callers.")
@indexing_options
@output_options(
    "csv and json have every row; table, the default, and markdown have one screen, except for --type trace."
)
@library_option
def command(reference: str | None, flat: bool, tree: bool, output: Output, **options: Any) -> None:
    """Print a collection: where the time went, by call path, procedure, caller or job, or what happened when.

    COLLECTION is a file, or a name in the library. Without it, the newest one is used.

    \b
    Examples:
      pex report                                   one screen on the newest collection
      pex report NIGHTLY --flat --sort wait        what waited longest
      pex report --type waits                      what each procedure waited for
      pex report --tree --match 'parse*'           the paths to these procedures, and all below them
      pex report --type callers --match save       who called save
      pex report --by thread,procedure             each thread's procedures apart
      pex report --type task --tree                the process tree
      pex report --request 'GET /orders/*'         the call tree of these requests alone
      pex report --forbid 'pickle.*'               status 1 if anything in pickle was called
      pex report --type skipped                    native functions that have no hook, and why
      pex report --source --charge-back            a profile's hot procedures, line by line
      pex report --slowest 3                       why the slowest requests were slow
      pex report --range 1130-11ff                 a profile's samples at these addresses
      pex report --type svc --by procedure         who made which system calls
      pex report --type trace --from 1.5s | less   a trace's events in order
      pex report --last 20 --by thread             what each thread did last
      pex report --type io --by file,procedure     who read and wrote which file
      pex report --type heap --sort unfreed        who allocated what was never freed
      pex report --type growth                     whose memory keeps growing
      pex report --format csv --output calls.csv   every row and column
    """
    if flat and tree:
        raise PexError("--flat and --tree are two different reports. Give one of them.")
    output_format = FORMATS[output.format]
    query = Query(
        view="flat" if flat else "tree" if tree else None,
        screen=_SCREEN_ROWS if output_format.for_people else None,
        **options,
    )
    path = current_library().find_collection(reference)
    output.check(path)
    collection = read_collection(path)
    apply_indexing_options(collection, query)
    report = build_report(collection, query)
    output.write(output_format.render(report, output.page))
    if not output_format.carries_warnings:
        for warning in report.warnings:
            say(warning)
    if report.gate_failed:
        say(f"Forbidden procedures were called: {', '.join(query.forbid)}")
        sys.exit(1)
