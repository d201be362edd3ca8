/* Moving the sampler between processors. It keeps to those that it was given. */
#include "recorder/sampler/visits.h"

#include <sched.h>
#include <time.h>

#include "recorder/sampler/thread.h"

enum { SHORT_ROUND = 100, LONG_ROUND = 500 };
/* Visits keep the unsure readings of a thread within this share of all, but for a first few. */
static const double ALLOWED_SHARE = 0.03, FIRST_FEW = 6;

static _Thread_local struct {
    cpu_set_t allowed;
    bool is_bound;
    int processor;
    uint64_t visited_ns, used_ns;
} sampler;

static bool move_to(int processor) {
    if (sampler.is_bound && sampler.processor == processor)
        return true;
    cpu_set_t one = {0};
    CPU_SET(processor, &one);
    if ((!sampler.is_bound && sched_getaffinity(0, sizeof sampler.allowed, &sampler.allowed)) ||
        !CPU_ISSET(processor, &sampler.allowed) || sched_setaffinity(0, sizeof one, &one))
        return false;
    sampler.processor = processor;
    return sampler.is_bound = true;
}

void visit(struct thread *thread) {
    enum { LINGERING_INTERVALS = 8, LONGEST_VISIT_NS = MILLISECOND / 2 };
    struct visits *visits = &thread->visits;
    if (visits->left && move_to(visits->processor)) {
        uint64_t used_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
        visits->detained_ns += clamp(used_ns - sampler.used_ns, 0, LONGEST_VISIT_NS);
        sampler.used_ns = used_ns;
        sampler.visited_ns = store_time(thread->store);
    } else if (sampler.is_bound &&
               store_time(thread->store) > sampler.visited_ns + LINGERING_INTERVALS * thread->store->interval_ns) {
        sampler.is_bound = sched_setaffinity(0, sizeof sampler.allowed, &sampler.allowed);
    }
}

uint32_t visits_own_waits(struct thread *thread, uint32_t waits) {
    struct visits *visits = &thread->visits;
    uint32_t detained = clamp(visits->detained_ns / thread->store->interval_ns, 0, waits);
    visits->detained_ns -= detained * thread->store->interval_ns;
    return waits - detained;
}

void visits_review(struct thread *thread, bool has_moved, double doubt) {
    enum { SOON = 32 };
    const double most_failures = 0.2;
    struct visits *visits = &thread->visits;
    if (visits->left) {
        visits->left--;
        if (has_moved)
            visits->processor = turn_processor(thread);
        if ((visits->failures += (doubt - visits->failures) / LONG_ROUND) > most_failures)
            thread->job->process.entry->remarks |= UNSTEADY_STACKS;
        return;
    }
    visits->from_afar++;
    visits->doubt += doubt - ALLOWED_SHARE;
    if (visits->doubt < 0)
        visits->doubt = 0;
    if (visits->doubt > FIRST_FEW) {
        /* Doubt that is back so soon would leave little to gain from another look from afar. */
        visits->left = visits->from_afar < SOON ? LONG_ROUND : SHORT_ROUND;
        visits->doubt -= SHORT_ROUND * ALLOWED_SHARE;
        visits->from_afar = 0;
        visits->processor = turn_processor(thread);
    }
}
