"""Lays traces end to end. Their clocks have nothing in common, and interleaving them would invent peaks."""

from collections.abc import Sequence
from dataclasses import replace

from pex.analysis.merge.parts import Part, Pool, joined, joined_rows
from pex.model.packs import Pack, packed
from pex.model.progress import progress
from pex.model.trace import CallStacks, Trace


def merged_trace(parts: Sequence[Part]) -> Trace | None:
    pairs = [(part, part.collection.trace) for part in parts if part.collection.trace]
    if not pairs:
        return None
    traces = [trace for _, trace in pairs]
    objects, first_stack = Pool[str](), 0
    packs: list[Pack] = []
    with progress("Merging events", sum(trace.event_count for trace in traces)) as advance:
        for part, trace in pairs:
            new_object = objects.add(trace.objects)
            for events in trace.batches():
                time_ns, stack = events.time_ns + part.offset_ns, events.stack + first_stack
                packs += packed(replace(events, time_ns=time_ns, stack=stack, object=new_object[events.object]))
                advance(len(events))
            first_stack += len(trace.stacks)
    stacks = CallStacks(
        symbol=joined(part.symbol[trace.stacks.symbol] for part, trace in pairs),
        thread=joined(part.thread[trace.stacks.thread] for part, trace in pairs),
        parent=joined_rows([trace.stacks.parent for trace in traces]),
        height=joined(trace.stacks.height for trace in traces),
        is_last=joined(trace.stacks.is_last for trace in traces),
    )
    return Trace(traces[0].kinds, any(trace.wraps for trace in traces), stacks, objects.items, packs)
