"""Lays traces end to end. Their clocks have nothing in common, and interleaving them would invent peaks."""

from collections.abc import Sequence
from dataclasses import replace

from pex.analysis.merge.parts import Part
from pex.model.events.packs import Pack, packed
from pex.model.events.trace import ObjectDetail, Trace
from pex.model.numbering import Numbering
from pex.model.progress import progress
from pex.model.stacks import joined_stacks


def merged_trace(parts: Sequence[Part]) -> Trace | None:
    pairs = [(part, part.collection.trace) for part in parts if part.collection.trace]
    if not pairs:
        return None
    traces = [trace for _, trace in pairs]
    objects, first_stack = Numbering[tuple[str, ObjectDetail | None]]([]), 0
    lines: dict[int, int] = {}
    packs: list[Pack] = []
    with progress("Merging events", sum(trace.event_count for trace in traces)) as advance:
        for part, trace in pairs:
            new_object = objects.add([(text, trace.details.get(at)) for at, text in enumerate(trace.objects)])
            lines |= {first_stack + stack: line for stack, line in trace.current_lines.items()}
            for events in trace.batches():
                time_ns, stack = events.time_ns + part.offset_ns, events.stack + first_stack
                packs += packed(replace(events, time_ns=time_ns, stack=stack, object=new_object[events.object]))
                advance(len(events))
            first_stack += len(trace.stacks)
    stacks = joined_stacks([trace.stacks.renumbered(part.symbol, part.thread) for part, trace in pairs])
    texts = [text for text, _ in objects.items]
    details = {number: detail for number, (_, detail) in enumerate(objects.items) if detail}
    return Trace(traces[0].kinds, any(trace.wraps for trace in traces), stacks, texts, packs, details, lines)
