"""Makes one collection of several. Each job keeps its origin, and so its host."""

from collections.abc import Iterable, Sequence
from dataclasses import astuple, replace
from datetime import timedelta
from itertools import accumulate, chain

import numpy as np

from pex.analysis.merge.calls import merged_calls, merged_slowest
from pex.analysis.merge.code import mixed_builds
from pex.analysis.merge.events import merged_trace
from pex.analysis.merge.fit import check_fit, without_repeats
from pex.analysis.merge.heaps import merged_heap
from pex.analysis.merge.parts import Part, symbol_numbering
from pex.analysis.merge.samples import merged_profile, sample_metrics_left_out
from pex.analysis.platform import platform_of
from pex.model.collection import Collection, Machine
from pex.model.columns import NONE, Column
from pex.model.job import Thread
from pex.model.native import NativeObject
from pex.model.numbering import Numbering
from pex.model.speed import Speed
from pex.model.sql import added_up, renumbered
from pex.model.version import VERSION
from pex.model.words import first_few

_MOST_NAMED = 3


def merge(collections: Sequence[Collection], labels: Sequence[str], name: str) -> Collection:
    """`labels` are what messages call the collections."""
    check_fit(collections, labels)
    platform = platform_of(collections[0])
    # Preparing splits an import into its hosts, as it is held in a merged collection.
    collections, labels, repeats = without_repeats(platform.prepare_merge(collections)[0], labels)
    collections, overlaps = platform.prepare_merge(collections)
    merged, symbols = _described(collections, name), symbol_numbering(collections)
    parts, offsets = [], _offsets_ns(collections, platform.keeps_time_of_day)
    for each, offset_ns in zip(collections, offsets, strict=True):
        parts.append(Part(each, symbols.add(each.symbols), _add_owners(merged, each, offset_ns), offset_ns))
    if platform.keeps_time_of_day:
        merged.elapsed_ns = max(part.offset_ns + part.collection.elapsed_ns for part in parts)
    merged.symbols = symbols.items
    merged.hierarchical, merged.tree, merged.procedures, left_out = merged_calls(parts, labels)
    merged.slowest = merged_slowest(parts)
    left_out += _add_sql(merged, parts, labels)
    merged.profile, merged.trace = merged_profile(parts), merged_trace(parts)
    merged.heap, without_heap = merged_heap(parts, labels)
    _add_native_objects(merged, collections)
    left_out += without_heap + sample_metrics_left_out(parts, labels)
    merged.warnings = [*repeats, *left_out, *mixed_builds(merged), *overlaps]
    merged.warnings += [each for each in _inherited(collections, labels) if each not in merged.warnings]
    return merged


def _described(collections: Sequence[Collection], name: str) -> Collection:
    first = collections[0]
    origins = [origin for each in collections for origin in each.origins_or_self]
    overheads = [each.overhead_removed_ns for each in collections if each.overhead_removed_ns is not None]
    statuses = [each.command_status for each in collections if each.command_status is not None]
    commands = dict.fromkeys(origin.command for origin in origins)
    return Collection(
        name=name,
        type=first.type,
        definition="+".join(dict.fromkeys(origin.definition for origin in origins)),
        definition_text=first.definition_text,
        command="; ".join(commands) if all(commands) else "",
        machine=_together({origin.machine.host: origin.machine for origin in origins}.values()),
        pex_version=VERSION,
        started=min(each.started for each in collections),
        elapsed_ns=sum(each.elapsed_ns for each in collections),
        merge_jobs=any(each.merge_jobs for each in collections),
        overhead_removed_ns=sum(overheads) if overheads else None,
        lost=sum(each.lost for each in collections),
        lost_more=any(each.lost_more for each in collections),
        intact=all(each.intact for each in collections),
        command_status=max(statuses, default=None),
        speed=Speed.together(each.speed for each in collections) if all(each.speed for each in collections) else None,
    )


def _together(machines: Iterable[Machine]) -> Machine:
    hosts, kernels, architectures, models, processors, memory = zip(*map(astuple, machines), strict=True)
    kernel, architecture, model = (" and ".join(dict.fromkeys(each)) for each in (kernels, architectures, models))
    host = hosts[0] if len(hosts) == 1 else f"{len(hosts):,} hosts"
    return Machine(host, kernel, architecture, model, sum(processors), sum(memory))


def _add_owners(merged: Collection, part: Collection, offset_ns: int) -> Column:
    """Adds origins, jobs and threads. Returns the new index of each thread, and at the end that of NONE."""
    origins, jobs, threads = len(merged.origins), len(merged.jobs), len(merged.threads)
    merged.origins += [replace(each, offset_ns=each.offset_ns + offset_ns) for each in part.origins_or_self]
    for job in part.jobs:
        parent = None if job.parent is None else job.parent + jobs
        merged.jobs.append(
            replace(job, parent=parent, origin=job.origin + origins, joined_ns=job.joined_ns + offset_ns)
        )
    merged.threads += [replace(thread, job=thread.job + jobs) for thread in part.threads]
    numbers = np.append(np.arange(threads, len(merged.threads)), NONE)
    tables = (
        part.tree,
        part.procedures,
        part.slowest,
        *(each.stacks for each in (*part.located_stacks, part.trace) if each),
    )
    is_shared = any(NONE in table.thread for table in tables) or any(row.thread == NONE for row in part.sql)
    if part.jobs and not part.origins and is_shared:
        numbers[NONE] = len(merged.threads)
        merged.threads.append(Thread(jobs, None, "(merged jobs)", is_shared=True))
    return numbers


def _offsets_ns(collections: Sequence[Collection], keeps_time_of_day: bool) -> list[int]:
    if not keeps_time_of_day:
        return list(accumulate((each.end_ns for each in collections[:-1]), initial=0))
    earliest = min(each.started for each in collections)
    return [(each.started - earliest) // timedelta(microseconds=1) * 1000 for each in collections]


def _add_sql(merged: Collection, parts: Sequence[Part], labels: Sequence[str]) -> list[str]:
    """Returns a warning if statements are left out, as their sums would be of only some collections."""
    lacking = [label for part, label in zip(parts, labels, strict=True) if not part.collection.has_sql]
    if lacking:
        return [f"SQL statements are left out, because {lacking[0]} did not time them."] * (len(lacking) < len(parts))
    rows = (renumbered(part.collection.sql, part.symbol.tolist(), part.thread.tolist()) for part in parts)
    merged.has_sql, merged.sql = True, added_up(chain.from_iterable(rows))
    return []


def _add_native_objects(merged: Collection, collections: Iterable[Collection]) -> None:
    """Native objects describe builds and not runs, so they do not add up."""
    objects = Numbering[NativeObject]([], lambda each: (each.program, each.build_id or each.path))
    skipped = []
    for each in collections:
        numbers = objects.add(each.objects)
        skipped += [replace(function, object=int(numbers[function.object])) for function in each.skipped]
    merged.objects, merged.skipped = objects.items, list(dict.fromkeys(skipped))


def _inherited(collections: Sequence[Collection], labels: Sequence[str]) -> list[str]:
    """Each warning once, and whose it is unless it is everyone's."""
    owners: dict[str, list[str]] = {}
    for each, label in zip(collections, labels, strict=True):
        for warning in dict.fromkeys(each.warnings):
            owners.setdefault(warning, []).append(label)
    return [
        f"{warning} (In {first_few(found, _MOST_NAMED)}.)" if len(found) < len(labels) else warning
        for warning, found in owners.items()
    ]
