/* Counting the samples of a thread that is on a processor.
 *
 * A snapshot interrupts the thread, and reading a managed stack from here does not. So a managed thread is polled,
 * and has snapshots at the full rate only while they show it in an extension, or the scheduler keeps polls out. */
#include "recorder/sampler/running.h"

enum { SCOUTING_RATIO = 8, LEASE = 300, MOST_WEIGHT = 8, MOST_OWED = 16 };
/* A timer fires at a tick that finds its thread running. On a busy machine many in a row may not. */
enum { TIMER_LAG_NS = 100 * MILLISECOND };

static uint64_t period_of(const struct thread *thread) {
    return thread->store->interval_ns * (thread->source == FROM_POLLING ? SCOUTING_RATIO : 1);
}

/* What polls still owe is carried to the next snapshots, and the reverse. Where the managed stack is gone, as after an
 * exec, it is lost. A few intervals either way are chance. */
static void pass_on_debt(struct thread *thread, enum source heir) {
    int64_t interval_ns = thread->store->interval_ns;
    int64_t owed = thread->source == FROM_POLLING ? thread->unsampled_ns / interval_ns : thread->carried;
    thread->unsampled_ns = heir == FROM_POLLING ? owed * interval_ns : 0;
    thread->carried = heir == FROM_BOTH ? clamp(owed, 0, MOST_OWED) : 0;
    if (heir != FROM_POLLING)
        thread->task.entry->lost_ns +=
            clamp(owed - (heir == FROM_BOTH ? MOST_OWED : MOST_WEIGHT), 0, INT32_MAX) * interval_ns;
}

static void use_source(struct thread *thread, enum source source) {
    if (thread->source == source)
        return;
    if (source == FROM_POLLING || thread->source == FROM_POLLING)
        pass_on_debt(thread, source);
    thread->source = source;
    if (source == FROM_POLLING)
        close_file(&thread->events.first_sample);
    events_set_period(&thread->events, period_of(thread));
}

static void count(struct thread *thread, struct stack stack, uint32_t weight, uint64_t time_ns) {
    if (stack.is_torn) {
        thread->task.entry->discarded += weight;
        return;
    }
    thread->task.entry->readings++;
    thread->running_node = stack.node;
    thread_count_busy(thread, stack.node, weight, time_ns);
}

static void take_lease(struct thread *thread) {
    thread->leased_ns = store_time(thread->store);
    use_source(thread, FROM_BOTH);
    visits_follow(thread);
}

void running_take(struct thread *thread, struct snapshot *snapshot) {
    if (thread->source == FROM_POLLING) {
        if (is_in_extension(thread, snapshot))
            take_lease(thread);
        return;
    }
    struct stack stack = stack_of(thread, snapshot);
    thread->unsampled_ns -= snapshot->weight * thread->store->interval_ns;
    uint32_t owed = snapshot->weight + thread->carried;
    uint32_t weight = stack.is_fair ? snapshot->weight + clamp(thread->carried, 0, MOST_WEIGHT) : 0;
    thread->carried = clamp(owed - weight, 0, MOST_OWED);
    thread->task.entry->lost_ns += (owed - weight - thread->carried) * thread->store->interval_ns;
    if (weight)
        count(thread, stack, weight, snapshot->time_ns);
    if (stack.in_extension)
        take_lease(thread);
}

/* A thread that execs takes the leader's id, and brings its own clocks. A set-id program has its events taken away. */
void running_after_exec(struct job *job, const struct thread *witness) {
    for (struct thread *thread = first_thread(job); thread; thread = next_thread(thread))
        visits_end(thread);
    space_clear(&job->space);
    job_renew(job);
    job->unexplained_ns = INT64_MIN;
    for (struct thread *thread = first_thread(job); thread; thread = next_thread(thread)) {
        if (thread->task.tid == job->process.pid && thread != witness) {
            events_close(&thread->events);
            if (job->process.tasks->next)
                thread->has_schedule = thread->is_asleep = thread->is_cold = false;
        }
        use_source(thread, FROM_SNAPSHOTS);
        awaits_end(thread);
        memset(thread->runtimes, 0, sizeof thread->runtimes);
        thread->is_named_by_runtime = false;
        thread->name_ns = 0;
    }
}

/* What comes meanwhile is left for the next look. Where reading is slow, this could otherwise last as long as the job.
 */
bool running_drain(struct thread *thread) {
    uint64_t began_ns = store_time(thread->store);
    struct snapshot snapshot;
    bool had_sample = false;
    for (enum news event; (event = events_next(&thread->events, &thread->job->space, &snapshot));) {
        if (event == EXEC_EVENT) {
            running_after_exec(thread->job, thread);
        } else {
            had_sample = true;
            thread->store->header->remarks |= USED_EVENTS;
            running_take(thread, &snapshot);
            if (snapshot.time_ns > began_ns)
                break;
        }
    }
    return had_sample;
}

void running_listen(struct thread *thread) {
    enum { GAP_BETWEEN_TRIES_NS = 500 * MILLISECOND };
    struct events *events = &thread->events;
    bool must_wake = thread->job->is_managed;
    bool will_do = events->ring && events->wanted_size <= events->size && events->wakes >= must_wake;
    if (will_do || store_time(thread->store) < thread->next_try_ns)
        return;
    visits_end(thread);
    events_close(events);
    events->wakes = must_wake;
    if (!events_open(events, thread->task.tid, period_of(thread)) || events->size < events->wanted_size)
        thread->next_try_ns = store_time(thread->store) + GAP_BETWEEN_TRIES_NS;
    if (events->ring)
        events->wanted_size = events->size;
}

static uint32_t whole_intervals(const struct thread *thread, int64_t *ns, int64_t most) {
    uint32_t intervals = clamp(*ns / (int64_t)thread->store->interval_ns, 0, most);
    *ns -= intervals * thread->store->interval_ns;
    return intervals;
}

static bool uses_timer(const struct thread *thread) {
    return !thread->events.ring && thread->job->timer_ring >= 0;
}

/* Without privilege, a perf event drops the samples that fall in the kernel. A managed stack can still be read then. */
static void settle(struct thread *thread, bool is_in_kernel_now) {
    bool has_timer = uses_timer(thread);
    int64_t slack = has_timer ? TIMER_LAG_NS + thread->store->interval_ns : 0;
    int64_t due = thread->unsampled_ns - slack;
    uint32_t missing = whole_intervals(thread, &due, INT32_MAX);
    thread->unsampled_ns =
        clamp(due + slack, -thread->job->sampler->schedule_lag_ns - thread->store->interval_ns, INT64_MAX);
    if (thread->events.has_overflowed) {
        thread->task.entry->lost_ns += missing * thread->store->interval_ns;
    } else if (missing) {
        struct stack stack = is_in_kernel_now ? stack_of_managed(thread) : (struct stack){0};
        if (stack.is_managed && !stack.is_fair) {
            thread->unsampled_ns += missing * thread->store->interval_ns;
            return;
        }
        if (!stack.is_managed || stack.is_torn)
            stack = (struct stack){.node = stack_unknown(thread, thread->events.ring ? KERNEL_CODE : UNSEEN_CODE)};
        int32_t latest = thread->running_node;
        count(thread, stack, missing, store_time(thread->store));
        thread->task.entry->readings += has_timer ? 0 : missing - 1; /* Each stands for one firing of the timer. */
        thread->running_node = latest == NO_NODE ? stack.node : latest;
    }
    thread->events.has_overflowed = false;
}

/* The kernel reports a wait for a processor when it is over. */
static void count_queued(struct thread *thread) {
    if (thread->running_node == NO_NODE)
        return;
    uint32_t queued = whole_intervals(thread, &thread->unsampled_queue_ns, INT32_MAX);
    if ((queued = visits_own_waits(thread, queued)))
        tree_count(&thread->task, thread_cause_node(thread, thread->running_node, CAUSE_RUNQUEUE), true, queued,
                   store_time(thread->store));
}

static void settle_all(struct thread *thread) {
    if (thread->source == FROM_SNAPSHOTS)
        settle(thread, false);
    count_queued(thread);
}

void running_end(struct thread *thread) {
    settle_all(thread);
    if (thread->source == FROM_SNAPSHOTS && uses_timer(thread))
        thread->task.entry->lost_ns += clamp(thread->unsampled_ns, 0, INT64_MAX);
    pass_on_debt(thread, FROM_SNAPSHOTS);
}

/* A fair reading stands for one interval, and for a part of the CPU time that others have missed. So the samples follow
 * the thread's clock, but not the steps in which the kernel updates it. */
static uint32_t weigh_poll(struct thread *thread) {
    enum { PARTS = 4 };
    int64_t interval_ns = thread->store->interval_ns, most_ns = MOST_OWED * interval_ns;
    thread->task.entry->lost_ns += clamp(thread->unsampled_ns - most_ns, 0, INT64_MAX);
    thread->unsampled_ns = clamp(thread->unsampled_ns, INT64_MIN, most_ns);
    if (thread->unsampled_ns < -thread->job->sampler->schedule_lag_ns - PARTS * interval_ns)
        return 0;
    uint32_t weight = clamp(1 + thread->unsampled_ns / (PARTS * interval_ns), 1, MOST_WEIGHT);
    thread->unsampled_ns -= weight * interval_ns;
    return weight;
}

/* Returns false if the thread has no managed frames. */
static bool poll_managed(struct thread *thread) {
    struct stack stack = stack_of_managed(thread);
    if (!stack.is_managed)
        return false;
    use_source(thread, FROM_POLLING);
    thread->store->header->remarks |= USED_POLLING;
    uint32_t weight = stack.is_fair ? weigh_poll(thread) : 0;
    if (weight)
        count(thread, stack, weight, store_time(thread->store));
    else if (!stack.is_torn)
        thread->running_node = stack.node;
    if (thread->events.ring && turn_is_refusing(&thread->events.turn) &&
        thread->unsampled_ns > MOST_OWED * 3 / 4 * (int64_t)thread->store->interval_ns)
        take_lease(thread);
    return true;
}

/* The kernel does not break off a system call for the sampler, so a thread that was in one may be asleep by now. */
bool running_fall_asleep(struct thread *thread, struct stack stack) {
    settle_all(thread);
    bool was_running = thread->source == FROM_POLLING && thread->events.ring &&
                       turn_is_caught(thread, thread->job->sampler->due_ns) && thread->events.turn.is_over;
    uint32_t weight = was_running ? weigh_poll(thread) : 0;
    if (weight)
        count(thread, stack, weight, store_time(thread->store));
    return weight;
}

/* A thread that runs in short bursts is seldom still running when its snapshot is read. */
static void poll_for_carried(struct thread *thread) {
    struct stack stack = stack_of_managed(thread);
    if (stack.is_managed && stack.is_fair) {
        count(thread, stack, MOST_WEIGHT / 2, store_time(thread->store));
        thread->carried -= MOST_WEIGHT / 2;
    }
}

void running_tick(struct thread *thread, bool had_sample) {
    bool is_leased = store_time(thread->store) < thread->leased_ns + LEASE * thread->store->interval_ns;
    count_queued(thread);
    if (thread->source == FROM_BOTH && is_leased) {
        /* What is missing is made up at a tick that is likely to be in the kernel too. */
        if (!had_sample ||
            thread->unsampled_ns > thread->job->sampler->schedule_lag_ns + 8 * (int64_t)thread->store->interval_ns ||
            thread->events.has_overflowed)
            settle(thread, true);
        if (thread->carried >= MOST_WEIGHT)
            poll_for_carried(thread);
    } else if (!job_is_managed(thread->job) || !poll_managed(thread)) {
        use_source(thread, FROM_SNAPSHOTS);
        settle(thread, false);
    }
    visits_follow(thread);
}
