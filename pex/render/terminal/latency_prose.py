"""The sentences on slow tails and on the slowest requests."""

from pex.analysis.listing.rows import Row
from pex.analysis.stacks.tails import Tail, slow_tails
from pex.model.collection import Collection
from pex.model.latencies import SHORT_CALL_NS
from pex.model.symbol import SymbolKind
from pex.render.text import printable
from pex.render.units import counted, duration
from pex.runtimes.languages import abridged


def tail_notes(collection: Collection) -> list[str]:
    notes = [_sentence(tail) for tail in slow_tails(collection)]
    if notes:
        has_requests = any(symbol.kind is SymbolKind.REQUEST for symbol in collection.symbols)
        notes[-1] += " --slowest 3 shows why." if has_requests else " See --flat --sort p99."
    return notes


def _sentence(tail: Tail) -> str:
    slow = " to ".join(dict.fromkeys(duration(ns / 1000) for ns in (tail.least_slow_ns, tail.longest_ns)))
    median = duration(tail.median_ns / 1000) if tail.median_ns else f"under {duration(SHORT_CALL_NS / 1000)}"
    return (
        f"Slow tail: {tail.slow_calls:,} of {tail.calls:,} calls of {abridged(tail.symbol.procedure)} took {slow}, "
        f"and the median is {median}."
    )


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
