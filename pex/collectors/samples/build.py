"""Making a collection's profile from the sampler's file."""

import numpy as np

from pex.abi.causes import Cause
from pex.abi.store import AWAIT_CODE, TASK_CODE, WAIT_CODE, SamplerMetric
from pex.collectors.builder import CollectionBuilder
from pex.collectors.samples.config import STORE, interval_ns
from pex.collectors.samples.filters import Narrowing, indexing_decided
from pex.collectors.samples.locations import Locations
from pex.collectors.samples.markers import label_tasks
from pex.collectors.samples.reshaping import forget_unused, keep_only, pass_over
from pex.collectors.samples.threads import add_tallies, add_threads, add_threads_causes, processes_of
from pex.collectors.samples.warnings import add_sampling_warnings, method_of
from pex.model.collection import Collection
from pex.model.columns import NONE, Column, empty_column, joined
from pex.model.forest import nearest
from pex.model.metrics import SAMPLES
from pex.model.samples.profile import AWAITING, FIRST_CAUSE, RUNNING, Profile, TimedSamples, figures_by_state
from pex.model.stacks import StackTable
from pex.model.symbol import Symbol
from pex.process.agent import AGENT
from pex.recorder.store import Store
from pex.recorder.validation import read_sound_store
from pex.runtimes.languages import language_of
from pex.runtimes.table import BY_SYMBOL_KIND
from pex.session.since import Since
from pex.symbols.source.files import readable_for
from pex.symbols.source.indexing import embed_source, name_locations


def read_samples(builder: CollectionBuilder, since: Since) -> None:
    store = read_sound_store(builder.session.memory / STORE, interval_ns(builder.session.definition))
    sampled = processes_of(store, builder.processes, builder.timeline)
    builder.damaged += store.is_damaged
    builder.has_all_threads, builder.survives_signals = True, False

    def add() -> None:
        builder.sampled_jobs = builder.job_numbers(sampled)
        builder.sample_rows = _add_profile(builder, store, since)

    builder.steps.append(add)


def _add_profile(builder: CollectionBuilder, store: Store, since: Since) -> Column:
    """Returns, for a trace, the row of the profile's stacks that each of the store's nodes has become, or NONE."""
    collection, session, job_numbers = builder.collection, builder.session, builder.sampled_jobs
    definition, header = session.definition, store.header
    if is_trace := definition.type == "*TRACE":
        definition = definition.model_copy(update={"profile_type": "*JOB"})
    profile = Profile(header.interval_ns, definition.whole_stacks, method_of(store), readings=0)
    collection.profile = profile
    locations = Locations(collection, profile, store)
    thread_numbers = add_threads(builder, store, definition)
    _add_stacks(collection.symbols, profile, store, locations, thread_numbers)
    if is_trace:
        profile.node_rows = np.where(profile.stacks[SAMPLES.name] > 0, np.arange(len(store.nodes)), NONE)
    label_tasks(profile, store.nodes["code_id"] == TASK_CODE)
    add_threads_causes(collection, profile)
    keep_only(profile, profile.stacks.thread != NONE)
    add_tallies(collection, profile, store, thread_numbers, is_narrowed=bool(definition.threads))
    add_sampling_warnings(collection, profile, session, store, job_numbers)
    for step in builder.profile_steps:
        step(profile, store, locations)
    _leave_out_pex(collection, profile, session.plan.request.uncounted_file)

    may_read = readable_for(job.uid for job in store.jobs)
    symbolized = since.load() or {}
    name_locations(
        collection,
        locations.files,
        min_cpu_percent=definition.min_cpu_percent,
        may_read=may_read,
        decided=indexing_decided(profile, definition),
        cache=symbolized,
    )
    since.save(symbolized)
    Narrowing(collection, profile).apply(definition)
    forget_unused(collection, profile)
    embed_source(
        collection,
        profile,
        BY_SYMBOL_KIND,
        min_cpu_percent=definition.min_cpu_percent,
        edited_after=locations.edited_after,
        may_read=may_read,
        keep_text=definition.embed_source,
    )
    rows, profile.node_rows = profile.node_rows, empty_column()
    return rows


def _add_stacks(
    symbols: list[Symbol], profile: Profile, store: Store, locations: Locations, thread_numbers: Column
) -> None:
    """There is a row for each node. One that only tells a state gives its samples to its parent, and is left empty."""
    nodes, timed = store.nodes, store.timed_samples[np.argsort(store.timed_samples["time_ns"], kind="stable")]
    code, detail = nodes["code_id"].astype(np.int64), nodes["detail"]["position"].astype(np.int64)
    parent, is_state = nodes["parent"].astype(np.int64), np.isin(code, (WAIT_CODE, AWAIT_CODE))
    row = np.where(is_state, parent, np.arange(len(nodes)))
    cause = np.where(code == WAIT_CODE, detail, Cause.CAUSE_OTHER)
    waiting = np.where(code == AWAIT_CODE, AWAITING, FIRST_CAUSE + cause)

    distinct, location = np.unique((code << 32 | detail)[row], return_inverse=True)
    numbers = dict.fromkeys(found := [locations.of(key >> 32, key & 0xFFFFFFFF) for key in distinct.tolist()], 0)
    profile.locations = list(numbers)
    numbers = {each: number for number, each in enumerate(numbers)}
    location = np.array([numbers[each] for each in found], np.int64)[location]

    polling = {number for number, each in enumerate(symbols) if language_of(each.kind).polls_for_child(each)}
    polls = np.array([each.symbol in polling for each in profile.locations], bool)[location]
    waiting[polls & (waiting == FIRST_CAUSE + Cause.CAUSE_SLEEP)] = FIRST_CAUSE + Cause.CAUSE_CHILD

    time_ns, node, count, is_wait = (timed[name].astype(np.int64) for name in ("time_ns", "node", "count", "is_wait"))
    samples = TimedSamples(time_ns, row[node], count, is_wait * waiting[node]).where(count > 0)
    untimed = nodes["metrics"].T.astype(np.int64)
    metrics = figures_by_state(
        joined([samples.stack, row, row]),
        joined([samples.waiting, np.full(len(nodes), RUNNING), waiting]),
        joined([samples.count, untimed[SamplerMetric.CPU_SAMPLES], untimed[SamplerMetric.WAIT_SAMPLES]]),
        len(nodes),
    )
    profile.timed_samples, profile.stacks = (
        samples,
        StackTable(location, thread_numbers[nodes["thread"]], parent, metrics),
    )


def _leave_out_pex(collection: Collection, profile: Profile, own_file: str | None) -> None:
    """Drops the frames of the agent's interposers, and the samples in the start and end of a `pex.collect` block."""
    in_agent = profile.rows_where(lambda at: at.image is not None and profile.images[at.image].program == AGENT.name)
    if in_agent.any():
        pass_over(profile, in_agent)
    is_own = profile.rows_where(lambda at: at.source is not None and profile.sources[at.source].path == own_file)
    if is_own.any():
        keep_only(profile, nearest(profile.stacks.parent, is_own) == NONE)
