/* Moving the sampler between processors. It keeps to those that it was given. */
#include "python/visits.h"

#include <sched.h>
#include <stdio.h>
#include <time.h>

#include "thread.h"

enum { RECENT_READINGS = 128, ROUND = 500, NOWHERE = -1 };
static const double MOST_DOUBT = 0.05;

static _Thread_local struct {
    cpu_set_t allowed;
    bool is_bound;
    int processor;
    uint64_t visited_ns, used_ns;
} sampler;

static int processor_of(const struct thread *thread) {
    enum { FIELDS_AFTER_NAME = 37 };
    char text[1024];
    read_once(open_file("/proc/%d/task/%d/stat", thread->job->pid, thread->tid), text, sizeof text);
    const char *field = strrchr(text, ')');
    for (int passed = 0; field && passed < FIELDS_AFTER_NAME; passed++)
        field = strchr(field + 1, ' ');
    return field ? atoi(field) : NOWHERE;
}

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
        sampler.visited_ns = store_time();
    } else if (sampler.is_bound && store_time() > sampler.visited_ns + LINGERING_INTERVALS * store->interval_ns) {
        sampler.is_bound = sched_setaffinity(0, sizeof sampler.allowed, &sampler.allowed);
    }
}

uint32_t visits_own_waits(struct visits *visits, uint32_t waits) {
    uint32_t detained = clamp(visits->detained_ns / store->interval_ns, 0, waits);
    visits->detained_ns -= detained * store->interval_ns;
    return waits - detained;
}

void visits_review(struct thread *thread, bool has_moved, double doubt) {
    struct visits *visits = &thread->visits;
    if (visits->left) {
        visits->left--;
        if (has_moved)
            visits->processor = processor_of(thread);
        if ((visits->failures += doubt) > ROUND / 5)
            thread->job->entry->remarks |= QUICK_PYTHON;
    } else if ((visits->doubt += (doubt - visits->doubt) / RECENT_READINGS) > MOST_DOUBT) {
        /* The doubt is left so near to the limit that the next round can follow within a few readings. */
        *visits = (struct visits){0.8 * MOST_DOUBT, ROUND, 0, processor_of(thread), visits->detained_ns};
    }
}
