"""Threads' last stacks as lines of text."""

from collections.abc import Iterator
from itertools import chain, groupby

from pex.analysis.listing.listing import Stream
from pex.analysis.listing.rows import Row
from pex.render.page import DIM, RED, Page
from pex.render.terminal.event_cells import code_label, details, owner_name
from pex.render.terminal.labels import thread_label
from pex.render.text import clip, printable
from pex.render.units import counted, duration
from pex.runtimes.languages import language_of

_BRIEF_STACKS = 6
_BRIEF_FRAMES = 10


def stack_blocks(stream: Stream, page: Page) -> Iterator[tuple[str, list[str]]]:
    """A title and lines for each thread. On a first screen, threads that were in the same location share theirs."""
    rows = chain.from_iterable(stream.batches())
    threads = [list(frames) for _, frames in groupby(rows, lambda row: (row["pid"], row["tid"], row.get("started")))]
    alike: dict[object, list[list[Row]]] = {}
    for number, frames in enumerate(threads):
        location = tuple((row["procedure"], row["file"], row["event"], row["object"], row["address"]) for row in frames)
        alike.setdefault(location if stream.is_brief else number, []).append(frames)
    groups = list(alike.values())
    shown = groups[:_BRIEF_STACKS] if stream.is_brief else groups
    for frames, *others in shown:
        title = owner_name(frames[0], "thread") + (f", and {counted(len(others), 'more thread')}" if others else "")
        yield title, [*_operation(frames[0], page), *_frames(frames, page, stream.is_brief)]
    if rest := sum(map(len, groups[len(shown) :])):
        yield f"… {counted(rest, 'more thread')}", []


def _operation(row: Row, page: Page) -> list[str]:
    if row["event"] is None:
        return []
    what = " ".join(filter(None, [row["event"], details(row, page.width - 50)]))
    lines = [f"▸ {what}, begun at {duration(row['time_us'])}, never ended"]
    if row["holder_tid"] is not None:
        is_own = row["holder_tid"] == row["tid"]
        holder = "this very thread" if is_own else thread_label(row["holder_thread"], row["holder_tid"])
        where = f", in {printable(language_of(row['kind']).short_name(row['holder']))}" if row["holder"] else ""
        lines.append(clip(f"  held by {holder}{where}", page.width - 2))
    return [page.paint(line, RED) for line in lines]


def _frames(frames: list[Row], page: Page, is_brief: bool) -> list[str]:
    """Direct recursion takes one line."""
    lines = []
    for label, repeats in groupby(code_label({**row, "line": row["current_line"] or row["line"]}) for row in frames):
        count = len(list(repeats))
        times = f"  × {count:,}" if count > 1 else ""
        lines.append((label.fitted(page.width - 2 - len(times), page) + times, count))
    if is_brief and len(lines) > _BRIEF_FRAMES + 1:
        middle = slice(_BRIEF_FRAMES - 2, -2)
        lines[middle] = [(page.paint(f"⋮ {sum(count for _, count in lines[middle]):,} levels", DIM), 0)]
    return [line for line, _ in lines]
