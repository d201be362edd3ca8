/* What the sampler does once in each interval.
 *
 * A thread that has not run since the last look is where it was. One that has slept for long is cold: it is looked at
 * again only when its job has used CPU time that the other threads do not account for. A job whose threads are all cold
 * is dormant, and dormant jobs take turns. */
#include <time.h>

#include "recorder/sampler/running.h"

enum {
    FEW_THREADS = 16,
    LEAST_PATIENCE = 8,
    MOST_PATIENCE = 8192,
    PATIENCE_FOR_EACH_LOST = 1000, /* So a thread stays warm if it uses a thousandth of a processor. */
    TICKS_BETWEEN_CHECKS = 4,
    DORMANT_JOBS_IN_TICK = 4,
    LONGEST_DORMANCY_NS = 64 * MILLISECOND,
    TICKS_BETWEEN_ROLLS = 256
};

static bool has_many_threads(const struct sampler *sampler) {
    return sampler->recorder.tasks.task_count > FEW_THREADS;
}

static void count_sleep(struct thread *thread, uint32_t ticks) {
    tree_count(&thread->task, thread->cause_node, true, ticks, store_time(thread->store));
}

static void stay_asleep(struct thread *thread, uint32_t ticks) {
    count_sleep(thread, 1); /* Any missed ticks have been counted. */
    thread->idle_ticks += ticks;
    if (has_many_threads(thread->job->sampler) && thread->idle_ticks > LEAST_PATIENCE + thread->patience &&
        !thread->sleep_end.address) {
        thread->is_cold = true;
        thread_let_go(thread);
    }
}

/* The thread may wake while its stack is read. That stack is not kept for later ticks, as the thread will have run. */
static void fall_asleep(struct thread *thread, struct snapshot *snapshot, const struct sleeping_call *call) {
    uint32_t ticks =
        1 + clamp(thread->unseen_sleep_ns / (int64_t)thread->store->interval_ns - 1, 0, thread->missed_ticks);
    thread->missed_ticks = thread->unseen_sleep_ns = 0;
    job_is_managed(thread->job); /* A job that is stuck has no running thread to set off the search. */
    struct stack stack = stack_of(thread, snapshot);
    thread->cause_node = thread_cause_node(thread, stack.node, cause_of_sleep(thread, call));
    ticks -= running_fall_asleep(thread, stack);
    thread->is_asleep = !stack.is_torn;
    thread->sleep_node = stack.node;
    thread->may_gain_callers = stack.may_gain_callers;
    thread->sleep_end = (struct open_address){snapshot->unknown_code, thread->job->space.read_ns};
    if (stack.is_torn)
        thread->task.entry->discarded += ticks;
    else
        count_sleep(thread, ticks);
}

/* A thread that has woken seems asleep until it gets a processor, and only then does the kernel tell how long that
 * took. So the end of the sleep is counted again, as a wait on the run queue. */
static void recount_as_queued(struct thread *thread, struct schedule now) {
    int64_t interval_ns = thread->store->interval_ns;
    thread->queued_asleep_ns += clamp(now.queued_ns - thread->schedule.queued_ns, 0, INT64_MAX);
    uint32_t count = clamp(thread->queued_asleep_ns / interval_ns, 0, INT32_MAX);
    thread->queued_asleep_ns %= interval_ns;
    if (!(count = visits_own_waits(thread, count)))
        return;
    tree_uncount(&thread->task, thread->cause_node, count);
    tree_count(&thread->task, thread_cause_node(thread, thread->sleep_node, CAUSE_RUNQUEUE), true, count,
               clamp(thread->looked_ns - count * interval_ns, 0, INT64_MAX));
}

/* A late sampler has missed all ticks but the latest. Those off a processor go to the sleep that the thread was in, if
 * it was in one. Else they are kept until it sleeps, as only then has the kernel told all its time on the run queue. */
static void note_missed_ticks(struct thread *thread, struct schedule now, uint32_t ticks) {
    int64_t interval_ns = thread->store->interval_ns, used_ns = now.cpu_ns - thread->schedule.cpu_ns;
    uint32_t missed = ticks - 1 - clamp(used_ns / interval_ns, 0, ticks - 1);
    if (thread->is_asleep) {
        count_sleep(thread, missed);
    } else {
        thread->missed_ticks += missed;
        thread->unseen_sleep_ns += ticks * interval_ns - used_ns - (now.queued_ns - thread->schedule.queued_ns);
    }
}

/* Takes in what the thread has used since the last look. Returns the CPU time. */
static uint64_t account(struct thread *thread, struct schedule now) {
    struct schedule before = thread->has_schedule ? thread->schedule : now;
    uint64_t used = now.cpu_ns > before.cpu_ns ? now.cpu_ns - before.cpu_ns : 0;
    thread->schedule = now;
    thread->has_schedule = true;
    thread->task.entry->cpu_ns += used;
    if (thread->is_cold || thread->is_new) { /* The thread ran with nothing listening. */
        /* The sample that is taken at once stands for the time between two ticks. */
        thread->task.entry->lost_ns += thread->is_new && used < 2 * thread->store->interval_ns ? 0 : used;
        thread->patience = clamp(PATIENCE_FOR_EACH_LOST * used / thread->store->interval_ns, 0, MOST_PATIENCE);
    } else {
        thread->unsampled_ns += used;
        if (!thread->is_asleep && now.queued_ns > before.queued_ns)
            thread->unsampled_queue_ns += now.queued_ns - before.queued_ns;
    }
    thread->is_cold = false;
    thread->idle_ticks = 0;
    return used;
}

/* A sleeper's stack that may gain callers is read again, at gaps that double. */
static bool is_due_for_callers(const struct thread *thread) {
    return thread->may_gain_callers && __builtin_popcount(thread->still_looks) == 1;
}

/* Returns false if the thread has ended. */
static bool look(struct thread *thread, uint32_t ticks, bool *has_checked_job) {
    struct job *job = thread->job;
    struct schedule now;
    uint64_t previous_ns = thread->looked_ns;
    thread->looked_ns = store_time(thread->store);
    bool is_there = thread_schedule(thread, &now);
    /* More than the thread can have used: another thread has taken its id, in an exec that is not over yet. */
    if (!thread->is_new &&
        now.cpu_ns > thread->schedule.cpu_ns + store_time(thread->store) - previous_ns + job->sampler->schedule_lag_ns)
        thread->has_schedule = false;
    thread_note_first_turn(thread, &now);
    if (is_there && thread->has_schedule)
        note_missed_ticks(thread, now, ticks);
    if (is_there && thread->is_asleep && thread->has_schedule)
        recount_as_queued(thread, now);
    bool had_sample = running_drain(thread) || thread->had_snapshot;
    thread->had_snapshot = false;
    close_file(&thread->events.first_sample);
    if (!is_there)
        return false;
    bool is_still =
        thread->is_asleep && now.turns && now.turns == thread->schedule.turns && now.cpu_ns == thread->schedule.cpu_ns;
    thread->still_looks = is_still ? thread->still_looks + 1 : 0;
    if (is_still && !is_due_for_callers(thread) && !space_resolve(&job->space, &thread->sleep_end)) {
        stay_asleep(thread, ticks);
        return true;
    }
    struct snapshot snapshot;
    struct sleeping_call call;
    enum thread_state state = thread_state(thread, &snapshot, &call);
    if (state != ENDED && !*has_checked_job) {
        if (job_has_execed(job)) {
            running_drain(thread); /* The thread's ring may just have recorded the exec. */
            if (job_has_execed(job))
                running_after_exec(job, NULL);
        }
        *has_checked_job = true;
    }
    uint64_t used = account(thread, now);
    if (state == ENDED)
        return false;
    bool was_deaf = !thread->events.ring;
    if (state == RUNNING || used || !has_many_threads(job->sampler))
        running_listen(thread);
    if (state == RUNNING) {
        if (was_deaf && thread->source != FROM_POLLING)
            events_sample_now(&thread->events, thread->task.tid);
        thread->is_asleep = false;
        running_tick(thread, had_sample);
    } else {
        fall_asleep(thread, &snapshot, &call);
    }
    return true;
}

/* The job's clock is read before its threads, so a thread that runs meanwhile is not taken for a cold one. */
static uint64_t job_cpu_ns(const struct job *job) {
    enum { SCHEDULER_CLOCK = 2 };
    uint64_t cpu_ns = clock_ns((unsigned)~job->process.pid << 3 | SCHEDULER_CLOCK);
    return cpu_ns - (job->process.pid == job->store->header->holder ? sampler_cpu_ns(job->sampler) : 0);
}

static uint64_t threads_cpu_ns(const struct job *job) {
    uint64_t cpu_ns = job->ended_threads_ns;
    for (const struct thread *thread = first_thread(job); thread; thread = next_thread(thread))
        cpu_ns += thread->schedule.cpu_ns;
    return cpu_ns;
}

static void look_at_threads(struct job *job, uint32_t ticks, bool cold_ones) {
    bool has_checked_job = false;
    for (struct thread *thread = first_thread(job), *next; thread; thread = next) {
        next = next_thread(thread);
        if (thread->is_cold != cold_ones)
            continue;
        uint32_t own_ticks = thread->is_new || !thread->has_schedule ? 1 : ticks;
        if (thread->looked == job->sampler->tick_count)
            continue;
        thread->looked = job->sampler->tick_count;
        bool lives = look(thread, own_ticks, &has_checked_job);
        thread->is_new = false;
        thread->task.entry->intervals += lives ? own_ticks : 0;
        if (!lives) {
            running_end(thread);
            job->ended_threads_ns += thread->schedule.cpu_ns;
            thread_remove(thread);
        }
    }
}

static void count_dormancy(struct job *job) {
    for (struct thread *thread = job->dormant_ticks ? first_thread(job) : NULL; thread; thread = next_thread(thread)) {
        if (!thread->is_cold) /* The thread began meanwhile. */
            continue;
        thread->task.entry->intervals += job->dormant_ticks;
        count_sleep(thread, job->dormant_ticks);
    }
    job->dormant_ticks = 0;
}

static void look_at_job(struct job *job, uint32_t ticks) {
    bool checks = job->is_dormant || (job->sampler->tick_count + job->process.number) % TICKS_BETWEEN_CHECKS == 0 ||
                  job->store->interval_ns > 2 * MILLISECOND;
    count_dormancy(job);
    uint64_t cpu_ns = checks ? job_cpu_ns(job) : 0;
    timers_drain(job);
    look_at_threads(job, ticks, false);
    int64_t unexplained_ns = cpu_ns - threads_cpu_ns(job);
    /* A job that has ended has no clock, and a zombie's has stopped. */
    if ((checks && (!cpu_ns || unexplained_ns > job->unexplained_ns)) || !first_thread(job)) {
        look_at_threads(job, ticks, true);
        unexplained_ns = cpu_ns - threads_cpu_ns(job);
        job->thread_list_stale |= unexplained_ns > job->unexplained_ns;
        job->unexplained_ns = clamp(unexplained_ns, job->unexplained_ns, INT64_MAX);
    }
    bool rolls = (job->sampler->tick_count + job->process.number) % TICKS_BETWEEN_ROLLS == 0;
    if ((rolls && job->thread_list_stale) || !first_thread(job))
        census_of_threads(job);
    job->is_dormant = !job->thread_list_stale;
    for (struct thread *thread = first_thread(job); thread; thread = next_thread(thread)) {
        job->is_dormant &= thread->is_cold;
        if (thread->is_cold && thread->looked != job->sampler->tick_count) {
            thread->task.entry->intervals += ticks;
            count_sleep(thread, ticks);
        }
        awaits_count(thread);
    }
}

void tick(struct sampler *sampler, uint32_t ticks) {
    int64_t turn_ns = clamp(sampler->dormant_count * MILLISECOND / DORMANT_JOBS_IN_TICK,
                            TICKS_BETWEEN_CHECKS * MILLISECOND, LONGEST_DORMANCY_NS);
    uint32_t turn = turn_ns / sampler->recorder.store.interval_ns;
    sampler->dormant_count = 0;
    sampler->tick_count++;
    for (struct job *job = first_job(sampler), *next; job; job = next) {
        next = next_job(job);
        sampler->dormant_count += job->is_dormant;
        if (job->is_dormant && job->dormant_ticks + ticks < turn) {
            job->dormant_ticks += ticks;
            continue;
        }
        look_at_job(job, ticks);
        if (!first_thread(job)) {
            job->process.entry->ended_ns = store_time(job->store);
            job_remove(job);
        }
    }
}

void tick_take_visits(struct sampler *sampler) {
    for (struct job *job = first_job(sampler); job; job = next_job(job))
        for (struct thread *thread = job->is_managed ? first_thread(job) : NULL; thread; thread = next_thread(thread))
            thread->had_snapshot |= thread->visits.has_alarm && running_drain(thread);
}

void tick_pause(struct sampler *sampler) {
    for (struct job *job = first_job(sampler); job; job = next_job(job)) {
        count_dormancy(job);
        job->is_dormant = false;
        timers_drain(job);
        for (struct thread *thread = first_thread(job); thread; thread = next_thread(thread)) {
            running_drain(thread);
            thread_let_go(thread);
            awaits_end(thread);
            thread->has_schedule = thread->is_asleep = thread->is_cold = thread->is_new = false;
            thread->missed_ticks = thread->unseen_sleep_ns = 0;
            thread->task.latest = NULL;
        }
    }
}
