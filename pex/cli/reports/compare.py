"""`pex compare`: what changed between two runs, and a gate for CI."""

import math
import sys
from dataclasses import replace

import click

from pex.analysis.compare.comparison import TINY_PERCENT, Gate, compare
from pex.analysis.compare.runs import GROUPINGS, TYPES
from pex.analysis.query.query import Query
from pex.cli.options import current_library, library_option, say
from pex.cli.output import Output, output_options
from pex.model.errors import PexError
from pex.records.reader import read_collection
from pex.render.comparison import as_data, for_people, verdict
from pex.render.formats.table import FORMATS


def _percentage(_context: click.Context, option: click.Parameter, given: str | None) -> float | None:
    if given is None:
        return None
    try:
        number = float(given.strip().removesuffix("%"))
    except ValueError:
        number = math.nan
    if not 0 <= number < math.inf:
        raise PexError(f"{option.opts[0]} {given} is not a percentage. Give one of 0 or more, such as 10 or 2.5.")
    return number


@click.command("compare")
@click.argument("base")
@click.argument("new")
@click.option(
    "--metric",
    metavar="COLUMN",
    help="A column of the report, such as calls or elapsed. Default: CPU, or elapsed if waits grew.",
)
@click.option("--fail-over", metavar="PERCENT", callback=_percentage, help="Status 1 if a row or the total rose more.")
@click.option(
    "--min-percent",
    metavar="P",
    callback=_percentage,
    help=f"A rise below this share of the total never fails. Default: 0 for counts, up to {TINY_PERCENT} for times.",
)
@click.option("--exact", is_flag=True, help="Make no allowance for noise or for the machine's speed.")
@click.option("--type", "type_", type=click.Choice(TYPES, case_sensitive=False), help="The report to compare.")
@click.option(
    "--by",
    type=click.Choice(GROUPINGS, case_sensitive=False),
    metavar="WHAT",
    help=f"What a row is: {', '.join(GROUPINGS)}.",
)
@click.option("--charge-back", is_flag=True, help="Charge the heap of libraries and wrappers to the calling code.")
@click.option("--match", metavar="PATTERN", multiple=True, help="Only these names, as in 'parse*' or 'json.*'.")
@click.option("--request", "requests", metavar="PATTERN", multiple=True, help="Only the work of these requests.")
@click.option("--top", type=click.IntRange(min=1), metavar="N", help="Print only the first N rows. All are judged.")
@output_options("csv and json have every row; table, the default, and markdown have one screen of changes.")
@library_option
def command(
    base: str,
    new: str,
    metric: str | None,
    fail_over: float | None,
    min_percent: float | None,
    exact: bool,
    type_: str | None,
    by: str | None,
    charge_back: bool,
    match: tuple[str, ...],
    requests: tuple[str, ...],
    top: int | None,
    output: Output,
) -> None:
    """Rank the changes from the collection BASE to NEW, or fail on a regression.

    Procedures are matched though their lines, addresses and install paths moved. Counts are judged exactly. A time
    fails only if it rose by more than the machine's measured speed and noise can explain. A run that failed or lost
    data never passes.

    \b
    Examples:
      pex compare main.pex branch.pex                        what changed most
      pex compare main.pex branch.pex --fail-over 10         status 1 if CPU time rose by over 10%
      pex compare OLD NEW --metric calls --fail-over 0       status 1 on one call more
      pex compare OLD NEW --type heap --by module            who allocates more
      pex compare OLD NEW --metric peak_bytes --fail-over 5  status 1 if the heap's peak rose by over 5%
      pex compare OLD NEW --type requests --metric p99       which routes have a slower tail
    """
    if min_percent is not None and fail_over is None:
        raise PexError("--min-percent applies only to the gate. Add --fail-over PERCENT, or use --top.")
    paths = [current_library().find_collection(reference) for reference in (base, new)]
    output.check(*paths)
    before, after = (replace(read_collection(path), name=path.stem) for path in paths)
    query = Query(type=type_, by=(by,) if by else (), charge_back=charge_back, match=match, requests=requests)
    comparison = compare(before, after, query, metric, Gate(fail_over, min_percent, exact))
    is_for_people = FORMATS[output.format].for_people
    output.write_table(for_people(comparison, top, output.page) if is_for_people else as_data(comparison, top))
    if fail_over is not None:
        say(verdict(comparison))
        sys.exit(int(comparison.failed))
