/* Counting the readings of a managed thread that was running or ready to run.
 *
 * The kernel adds up a thread's wait for a processor when it gets one, and its CPU time at each tick and when it loses
 * one. So of the readings since it last told anything, the waits are the first. */
#include "recorder/sampler/polls.h"

#include "recorder/sampler/thread.h"

enum { MOST_WEIGHT = 8, LONGEST_KERNEL_TICK_NS = 10 * MILLISECOND };

static void count_waits(struct thread *thread, struct poll *poll, uint32_t waits) {
    poll->ticks -= waits;
    tree_count(&thread->task, poll->is_torn ? thread->running_node : poll->node, true, visits_own_waits(thread, waits),
               poll->time_ns);
}

static void count_queued(struct thread *thread, struct poll *poll) {
    uint32_t queued = clamp(thread->unsampled_queue_ns / (int64_t)thread->store->interval_ns, 0, poll->ticks);
    thread->unsampled_queue_ns -= queued * thread->store->interval_ns;
    count_waits(thread, poll, queued);
}

/* If the sampler was held up, so may the thread have been, as by Ctrl-Z. Its CPU time tells. */
static void count(struct thread *thread, struct poll *poll) {
    count_queued(thread, poll);
    uint32_t most = MOST_WEIGHT * poll->readings;
    int64_t cpu_ns = thread->unsampled_ns + (poll->ticks > most ? 0 : LONGEST_KERNEL_TICK_NS);
    if (poll->ticks > MOST_WEIGHT) {
        uint32_t waits = poll->ticks - clamp(cpu_ns / (int64_t)thread->store->interval_ns, 1, poll->ticks);
        count_waits(thread, poll, waits);
        thread->polls.early_wait_ns += waits * thread->store->interval_ns;
    }
    uint32_t weight = clamp(poll->ticks, 0, most);
    thread->task.entry->lost_ns += (poll->ticks - weight) * thread->store->interval_ns;
    if (poll->is_torn) {
        thread->task.entry->discarded += weight;
    } else if (weight) {
        thread->task.entry->readings += clamp(poll->readings, 0, weight);
        thread_count_busy(thread, poll->node, weight, poll->time_ns);
    }
}

void polls_settle(struct thread *thread) {
    for (size_t at = 0; at < thread->polls.count; at++)
        count(thread, &thread->polls.held[at]);
    thread->polls.count = 0;
}

/* A wait has up to two readings more or fewer than it has intervals. Those are no CPU time of the stack that was read.
 */
static void count_whole_wait(struct thread *thread) {
    struct polls *polls = &thread->polls;
    int64_t interval = thread->store->interval_ns, wait_ns = thread->unsampled_queue_ns - polls->old_queue_ns;
    int64_t held_ns = polls->held->ticks * interval;
    if (polls->count == 1 && wait_ns > interval / 2 && llabs(held_ns - wait_ns) < 2 * interval) {
        count_waits(thread, polls->held, polls->held->ticks);
        thread->unsampled_queue_ns -= held_ns;
        polls->count = 0;
    } else if (polls->count && thread->unsampled_ns && thread->unsampled_queue_ns <= -interval) {
        polls->held[polls->count - 1].ticks++;
        thread->unsampled_queue_ns += interval;
    }
}

/* A wait that was counted while it went on must not count again when the kernel reports it, at the cost of the CPU time
 * that follows. Once the thread has run, the kernel has nothing more to report of it: the rest was a stop. */
static void deduct_early_waits(struct thread *thread) {
    struct polls *polls = &thread->polls;
    int64_t reported_ns = clamp(thread->unsampled_queue_ns, 0, polls->early_wait_ns);
    thread->unsampled_queue_ns -= reported_ns;
    polls->early_wait_ns = thread->unsampled_ns ? 0 : polls->early_wait_ns - reported_ns;
}

void polls_add(struct thread *thread, int32_t node, bool is_torn, uint32_t ticks) {
    struct polls *polls = &thread->polls;
    struct poll poll = {store_time(thread->store), node, ticks, 1, is_torn};
    deduct_early_waits(thread);
    count_whole_wait(thread);
    if (thread->unsampled_ns || thread->unsampled_queue_ns >= (int64_t)thread->store->interval_ns ||
        polls->count == MOST_POLLS) {
        polls_settle(thread);
        if (ticks > MOST_WEIGHT && thread->unsampled_ns) {
            count(thread, &poll);
            poll.ticks = 0;
        }
        count_queued(thread, &poll);
        thread->unsampled_ns = 0;
    }
    polls->old_queue_ns = thread->unsampled_queue_ns;
    thread->running_node = is_torn ? thread->running_node : node;
    struct poll *last = polls->count ? &polls->held[polls->count - 1] : NULL;
    if (last && last->node == node && last->is_torn == is_torn) {
        last->ticks += poll.ticks;
        last->readings++;
    } else if (poll.ticks) {
        polls->held[polls->count++] = poll;
    }
}
