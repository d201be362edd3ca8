/* When a thread is visited, and by which visitor. */
#include "recorder/sampler/visits.h"

#include <sched.h>
#include <sys/epoll.h>

#include "recorder/sampler/thread.h"

enum { SHORT_ROUND = 100, LONG_ROUND = 500, LATEST_VISIT_NS = 100000 };
/* Visits keep the unsure readings of a thread within this share of all, but for a first few. */
static const double ALLOWED_SHARE = 0.03, FIRST_FEW = 6;

static void set_target(struct host *host, struct target target) {
    pthread_mutex_lock(&host->lock);
    host->target = target;
    pthread_mutex_unlock(&host->lock);
}

static void set_alarm(struct thread *thread, bool is_wanted) {
    struct visits *visits = &thread->visits;
    struct epoll_event alarm = {.events = EPOLLIN | EPOLLET, .data.ptr = visits->host};
    if (is_wanted != visits->has_alarm)
        visits->has_alarm = !epoll_ctl(visits->visitor->alarms, is_wanted ? EPOLL_CTL_ADD : EPOLL_CTL_DEL,
                                       thread->events.descriptor, &alarm) &&
                            is_wanted;
}

/* Returns false if the thread cannot be visited. */
static bool prepare(struct thread *thread) {
    struct visits *visits = &thread->visits;
    struct job *job = thread->job;
    struct sampler *sampler = job->sampler;
    size_t at = 0;
    while (runtime_readers[at] && !(job->engines[at] && thread->runtimes[at].state))
        at++;
    if (!runtime_readers[at])
        return false;
    if (!visits->host) {
        visits->host = sampler->free_hosts ?: allocate(sizeof *visits->host);
        sampler->free_hosts = visits->host->next_free;
    }
    uint64_t state = thread->runtimes[at].state;
    if (visits->host->target.state != state)
        set_target(visits->host,
                   (struct target){runtime_readers[at], job->engines[at], state, job->memory, thread->own_tid});
    int processor = turn_processor(thread);
    if (!visits->visitor || processor != visits->processor) {
        set_alarm(thread, false);
        visits->visitor = visitor_for(&sampler->visitors, thread->store, visits->processor = processor);
    }
    return visits->visitor;
}

void visits_follow(struct thread *thread) {
    set_alarm(thread, thread->source == FROM_BOTH && thread->events.ring && prepare(thread));
}

void visits_end(struct thread *thread) {
    struct host *host = thread->visits.host;
    if (!host)
        return;
    set_alarm(thread, false);
    set_target(host, (struct target){0});
    host->taken = host->made;
    host->next_free = thread->job->sampler->free_hosts;
    thread->job->sampler->free_hosts = host;
    thread->visits.host = NULL;
}

/* Passes over the visits before that time. The one that is returned keeps its place until the next call. */
static const struct visit *first_visit_since(struct thread *thread, uint64_t time_ns) {
    struct host *host = thread->visits.host;
    while (host && host->taken != __atomic_load_n(&host->made, __ATOMIC_ACQUIRE)) {
        const struct visit *visit = &host->visits[host->taken % MOST_COPIES];
        if (visit->began_ns >= time_ns)
            return visit;
        __atomic_store_n(&host->taken, host->taken + 1, __ATOMIC_RELEASE);
    }
    return NULL;
}

const struct visit *visit_after(struct thread *thread, uint64_t time_ns, uint64_t still_until_ns) {
    const struct visit *visit = first_visit_since(thread, time_ns);
    if (!visit || (visit->began_ns > time_ns + LATEST_VISIT_NS && visit->ended_ns > still_until_ns))
        return NULL;
    thread->visits.detained_ns += clamp(visit->ended_ns - time_ns, 0, LATEST_VISIT_NS);
    return visit;
}

const struct visit *visit_now(struct thread *thread) {
    struct visits *visits = &thread->visits;
    if (!visits->left || !prepare(thread) || visits->visitor->processor == ANY_PROCESSOR ||
        visits->processor == sched_getcpu())
        return NULL;
    uint64_t asked_ns = store_time(thread->store);
    const struct visit *visit = first_visit_since(thread, asked_ns);
    visitor_ask(visits->visitor, visits->host);
    while (!visit && store_time(thread->store) < asked_ns + 2 * LATEST_VISIT_NS)
        visit = visit_after(thread, asked_ns, 0);
    return visit;
}

uint32_t visits_own_waits(struct thread *thread, uint32_t waits) {
    struct visits *visits = &thread->visits;
    uint32_t detained = clamp(visits->detained_ns / thread->store->interval_ns, 0, waits);
    visits->detained_ns -= detained * thread->store->interval_ns;
    return waits - detained;
}

void visits_review(struct thread *thread, bool is_unsure) {
    enum { SOON = 32 };
    const double most_failures = 0.2;
    struct visits *visits = &thread->visits;
    if (visits->left || visits->has_alarm) {
        visits->left -= !!visits->left;
        if ((visits->failures += (is_unsure - visits->failures) / LONG_ROUND) > most_failures)
            thread->job->process.entry->remarks |= UNSTEADY_STACKS;
        return;
    }
    visits->from_afar++;
    visits->doubt += is_unsure - ALLOWED_SHARE;
    if (visits->doubt < 0)
        visits->doubt = 0;
    if (visits->doubt > FIRST_FEW) {
        /* Doubt that is back so soon would leave little to gain from another look from afar. */
        visits->left = visits->from_afar < SOON ? LONG_ROUND : SHORT_ROUND;
        visits->doubt -= SHORT_ROUND * ALLOWED_SHARE;
        visits->from_afar = 0;
    }
}
