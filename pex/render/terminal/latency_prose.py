"""The sentences on findings and on the slowest requests."""

from pex.analysis.listing.listing import Finding, Word
from pex.analysis.listing.rows import Row
from pex.render.text import printable
from pex.render.units import counted, duration, total_amount


def finding_text(finding: Finding) -> str:
    return "".join(map(_text, finding.words))


def _text(word: Word) -> str:
    if isinstance(word, str):
        return printable(word)
    return duration(word / 1000) if isinstance(word, int) else total_amount(*word)


def request_heading(row: Row) -> str:
    """The heading of one slow request's tree, or of its statements."""
    if "statements" in row:
        return f"Its SQL: {counted(row['statements'], 'statement')} in {duration(row['time_us'])}"
    facts = [f"{printable(row['request'])} took {duration(row['latency_us'])}"]
    if row["p50_us"] and row["ended"] > 1:
        facts.append(f"the median of {row['ended']:,} is {duration(row['p50_us'])}")
    job = f" in {row['job']} [{row['pid']}]" if row["pid"] else ""
    facts.append(f"at {duration(row['started_us'])}{job}{', which had served none before' * row['is_first']}")
    return " · ".join(facts)
