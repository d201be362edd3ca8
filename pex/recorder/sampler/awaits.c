/* Each suspended task has one sample in each interval.
 *
 * Reading them all that often would cost too much. So a round reads a random part of them, rounds come as often as a
 * fixed share of the sampler's time allows, and each reading is weighted for the tasks and the intervals that it stands
 * for. While the thread sleeps its tasks stay where they are, so none is read twice. A loop that mostly sleeps then
 * costs so little that it has a round at every tick, for as long as the share allows. */
#include <time.h>

#include "recorder/sampler/thread.h"

enum {
    TASKS_IN_ROUND = 8,
    MOST_PARTS = 128,
    TIME_FOR_EACH_SPENT = 32,
    MOST_BORROWED_NS = 256 * MILLISECOND,
    NO_TASKS_GAP_NS = 8 * MILLISECOND,
    WRITING_GAP_NS = 20 * MILLISECOND
};

static void add_at(struct map *counts, uint64_t key, uint64_t count) {
    void **sum = map_at(counts, key);
    *sum = (void *)((uintptr_t)*sum + count);
}

static void write_samples(struct thread *thread) {
    struct awaits *awaits = &thread->awaits;
    awaits->written_ns = store_time(thread->store);
    for (size_t at = 0; at < awaits->unwritten.size; at++) {
        const struct slot *slot = &awaits->unwritten.slots[at];
        if (slot->key)
            tree_count_awaits(&thread->task, slot->key - 1, (uintptr_t)slot->value, awaits->written_ns);
    }
    map_clear(&awaits->unwritten, NULL);
}

static void list_tasks(struct thread *thread) {
    struct awaits *awaits = &thread->awaits;
    struct job *job = thread->job;
    awaits->list.count = 0;
    memory_look_at(job->memory);
    for (size_t at = 0; runtime_readers[at] && !awaits->list.count; at++)
        if (job->engines[at] && thread->runtimes[at].state)
            runtime_readers[awaits->runtime = at]->list_tasks(job->engines[at], &thread->runtimes[at], &job->space,
                                                              &awaits->list);
    awaits->parts = clamp((awaits->list.count + TASKS_IN_ROUND - 1) / TASKS_IN_ROUND, 0, MOST_PARTS);
    awaits->first_part = mix(store_time(thread->store), thread->task.tid) % (awaits->parts ?: 1);
    awaits->parts_read = 0;
    map_clear(&awaits->tasks_at, NULL);
    awaits->was_asleep = thread->is_asleep;
    awaits->turns = thread->schedule.turns;
    awaits->cpu_ns = thread->schedule.cpu_ns;
    awaits->queued_ns = thread->schedule.queued_ns;
}

/* The newest tasks are the likeliest to end, so they come first. */
static void read_part(struct thread *thread, uint64_t intervals) {
    struct awaits *awaits = &thread->awaits;
    struct job *job = thread->job;
    struct path *path = &job->sampler->recorder.path;
    size_t at = awaits->runtime;
    int64_t skipped = (awaits->first_part + awaits->parts_read++) % awaits->parts;
    for (int64_t index = awaits->list.count - 1 - skipped; index >= 0; index -= awaits->parts) {
        path->depth = 0;
        memory_look_at(job->memory);
        if (!runtime_readers[at]->read_task(job->engines[at], &thread->runtimes[at], awaits->list.entries[index], path))
            continue;
        int32_t node = tree_leaf(&thread->task, tree_node(&thread->task, path), (struct step){.code_id = AWAIT_CODE});
        if (node != NO_NODE) {
            add_at(&awaits->unwritten, node + 1, intervals * awaits->parts);
            add_at(&awaits->tasks_at, node + 1, 1);
        }
    }
}

static void set_costly(struct thread *thread, bool is_costly) {
    thread->job->sampler->busy_loops += is_costly - thread->awaits.is_costly;
    thread->awaits.is_costly = is_costly;
}

/* One dear round, such as the first to meet some code, does not put the next ones off. */
static void note_cost(struct awaits *awaits, int64_t cost_ns) {
    enum { MEMORY = 4 };
    awaits->usual_cost_ns += (clamp(cost_ns, 0, awaits->latest_cost_ns) - awaits->usual_cost_ns) / MEMORY;
    awaits->latest_cost_ns = cost_ns;
}

/* Rounds are spaced out from when the share is overdrawn until it is paid back. Changing pace any more often would
 * favour the awaits that follow a burst of work. */
static void spend(struct sampler *sampler, uint64_t cost_ns) {
    uint64_t now_ns = store_time(&sampler->recorder.store);
    uint64_t owed_ns = clamp(sampler->awaits_paid_ns - now_ns, 0, INT64_MAX);
    sampler->spaces_rounds &= owed_ns > 0;
    owed_ns = clamp(owed_ns + cost_ns * TIME_FOR_EACH_SPENT, 0, MOST_BORROWED_NS);
    sampler->spaces_rounds |= owed_ns == MOST_BORROWED_NS;
    sampler->awaits_paid_ns = now_ns + owed_ns;
}

/* A sampler that is late for a thread's first tasks must not date them back into the work that came before. */
static uint64_t intervals_of_first_tasks(const struct thread *thread, uint64_t intervals) {
    int64_t busy_ns =
        thread->schedule.cpu_ns + thread->schedule.queued_ns - thread->awaits.cpu_ns - thread->awaits.queued_ns;
    return clamp(intervals - busy_ns / (int64_t)thread->store->interval_ns, !!intervals, intervals);
}

static void make_round(struct thread *thread, uint64_t intervals) {
    struct awaits *awaits = &thread->awaits;
    bool is_still = awaits->was_asleep && thread->is_asleep && awaits->turns == thread->schedule.turns &&
                    awaits->cpu_ns == thread->schedule.cpu_ns;
    if (is_still && awaits->parts_read == awaits->parts) {
        for (size_t at = 0; at < awaits->tasks_at.size; at++) {
            const struct slot *slot = &awaits->tasks_at.slots[at];
            if (slot->key)
                add_at(&awaits->unwritten, slot->key, intervals * (uintptr_t)slot->value);
        }
        set_costly(thread, false);
        spend(thread->job->sampler, 0);
        return;
    }
    if (!awaits->latest_cost_ns)
        intervals = intervals_of_first_tasks(thread, intervals);
    uint64_t began_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    if (!is_still)
        list_tasks(thread);
    set_costly(thread, awaits->parts);
    if (awaits->parts)
        read_part(thread, intervals);
    uint64_t cost_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns;
    if (awaits->parts)
        note_cost(awaits, cost_ns);
    if (awaits->latest_cost_ns)
        spend(thread->job->sampler, cost_ns);
}

/* The gaps vary at random, so that rounds keep no step with the program. */
static uint64_t intervals_to_next_round(const struct thread *thread) {
    const struct awaits *awaits = &thread->awaits;
    if (awaits->latest_cost_ns && !thread->job->sampler->spaces_rounds)
        return 1;
    uint64_t gap_ns = awaits->usual_cost_ns * TIME_FOR_EACH_SPENT * (thread->job->sampler->busy_loops ?: 1);
    gap_ns = awaits->latest_cost_ns ? gap_ns : NO_TASKS_GAP_NS;
    return (gap_ns / 2 + mix(thread->looked_ns, awaits->counted) % (gap_ns + 1)) / thread->store->interval_ns + 1;
}

void awaits_count(struct thread *thread) {
    struct awaits *awaits = &thread->awaits;
    uint64_t now = thread->task.entry->intervals;
    if (now < awaits->due)
        return;
    if (thread->job->is_managed)
        make_round(thread, now - awaits->counted);
    awaits->counted = now;
    awaits->due = now + intervals_to_next_round(thread);
    if (awaits->unwritten.used && store_time(thread->store) > awaits->written_ns + WRITING_GAP_NS)
        write_samples(thread);
}

void awaits_end(struct thread *thread) {
    write_samples(thread);
    set_costly(thread, false);
    free(thread->awaits.list.entries);
    map_clear(&thread->awaits.tasks_at, NULL);
    thread->awaits = (struct awaits){.counted = thread->task.entry->intervals};
}
