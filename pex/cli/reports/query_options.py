"""The options that `report` and `view` share. Each is named for its member of `Query`."""

import math
from collections.abc import Callable
from functools import reduce
from pathlib import Path

import click

from pex.analysis.events.times import nanoseconds
from pex.analysis.query.query import INDEXING, Query
from pex.analysis.resolve import resolve_query
from pex.cli.options import Command
from pex.model.collection import Collection


def split_words(_context: click.Context, option: click.Parameter, lists: tuple[str, ...]) -> tuple[str, ...]:
    found = tuple(word.strip().lower() for text in lists for word in text.split(",") if word.strip())
    if lists and not found:
        raise click.BadParameter("it is empty.", param=option)
    return found


def reject_nan(_context: click.Context, option: click.Parameter, value: float | None) -> float | None:
    if value is not None and math.isnan(value):
        raise click.BadParameter("give a number from 0 to 100.", param=option)
    return value


def _parse_time(_context: click.Context, option: click.Parameter, given: str | None) -> int | None:
    return nanoseconds(option.opts[0], given)


def _together(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    return lambda command: reduce(lambda decorated, option: option(decorated), reversed(options), command)


event_options = _together(
    click.option("--from", "since_ns", metavar="TIME", callback=_parse_time, help="Only from then on, as in 1.5s."),
    click.option("--to", "until_ns", metavar="TIME", callback=_parse_time, help="Only until then, as in 20ms."),
    click.option("--job", "jobs", metavar="PID|NAME", multiple=True, help="Only the events of these jobs."),
    click.option("--thread", "threads", metavar="TID|NAME", multiple=True, help="Only the events of these threads."),
    click.option(
        "--event", "events", metavar="A,B", multiple=True, callback=split_words, help="Only these, as in read,write."
    ),
)

indexing_options = _together(
    click.option(
        "--source-path", "source_paths", metavar="DIR", multiple=True, help="Look here for sources that moved."
    ),
    click.option("--map", "maps", metavar="FILE", multiple=True, help="Apply this map file, made by `pex index`."),
    click.option(
        "--min-cpu",
        type=click.FloatRange(0, 100),
        metavar="PERCENT",
        callback=reject_nan,
        help="Show source for the programs with at least this share of the samples, and for no others.",
    ),
    click.option("--ignore-mismatch", is_flag=True, help="Use a map or a source file though it is of another build."),
)


def apply_indexing_options(collection: Collection, query: Query) -> None:
    if not set(INDEXING) & set(query.choices()):
        return
    from pex.runtimes.table import BY_SYMBOL_KIND  # Other reports need not wait for these.
    from pex.symbols.source.indexing import reindex

    resolve_query(collection, query)  # Refuses these options where they cannot apply, before any file is read.
    reindex(
        collection,
        BY_SYMBOL_KIND,
        maps=[Path(name) for name in query.maps],
        source_paths=[Path(name) for name in query.source_paths],
        min_cpu_percent=query.min_cpu,
        ignore_mismatch=query.ignore_mismatch,
    )
