"""`pex records`: counts the records of any SMF file."""

import shlex

import click

from pex.cli.output import Output, output_options
from pex.cli.smf.dumps import STANDARD_INPUT, dump_argument, inputs, open_dump, salvage_option
from pex.render.formats.plain import Table
from pex.render.units import counted, size
from pex.zos.record_counts import Count, count_records

_COLUMNS = ("type", "subtype", "count", "bytes", "content")


@click.command("records")
@dump_argument
@salvage_option
@output_options()
def command(file: str, salvage: bool, output: Output) -> None:
    """Count the records of an SMF file, and their bytes, by type and subtype.

    FILE is a dump from z/OS, with RDWs or also BDWs, or a collection. With -, it is standard input.

    \b
    Examples:
      pex records smf.dump
      pex records smf.dump --format csv
      zcat smf.dump.gz | pex records -
    """
    output.check(*inputs(file))
    with open_dump(file, salvage=salvage) as dump:
        counts = count_records(dump)
    records, total = sum(count.records for count in counts), sum(count.size for count in counts)
    framing = "BDW" if dump.blocked else "RDW"
    about = {"name": file, "framing": framing, "records": records, "bytes": total, "spanned": dump.spanned}
    facts = [
        counted(records, "record"),
        size(total),
        f"with {framing}s",
        *[f"{dump.spanned:,} spanned"] * (dump.spanned > 0),
    ]
    can_import = file != STANDARD_INPUT and any(count.is_importable for count in counts)
    output.write_table(
        Table(
            _COLUMNS,
            map(_for_people if output.format in ("table", "markdown") else _for_programs, counts),
            dump.warnings,
            about={"file": {**about, "complete": not dump.warnings}},
            heading=[f"{dump.name}: {' · '.join(facts)}"],
            notes=[f"To report on its jobs or MQ calls: pex import {shlex.quote(file)}"] * can_import,
            figures=("count", "bytes"),
        )
    )


def _for_programs(count: Count) -> tuple[object, ...]:
    return *count, count.content


def _for_people(count: Count) -> tuple[object, ...]:
    return count.type, count.subtype, f"{count.records:,}", f"{count.size:,}", count.content or ""
