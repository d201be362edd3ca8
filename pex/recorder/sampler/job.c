/* A sampled job, and the program that it is running. */
#include "recorder/sampler/job.h"

#include <errno.h>
#include <time.h>
#include <unistd.h>

struct job *job_add(struct sampler *sampler, pid_t pid, const struct process_facts *facts) {
    struct job *job = process_add(&sampler->recorder, sizeof *job, pid, facts->parent, clock_ns(CLOCK_MONOTONIC));
    if (!job)
        return NULL;
    job->process.entry->own_pid = facts->own_id;
    job->process.entry->uid = facts->uid;
    job->process.entry->born = facts->born;
    job->sampler = sampler;
    job->store = &sampler->recorder.store;
    job->space = (struct space){.unwinder = &sampler->unwinder, .pid = pid, .job = job->process.number};
    job->memory = job->timer_ring = -1;
    job_renew(job);
    return job;
}

static void forget_engines(struct job *job) {
    for (size_t at = 0; runtime_readers[at]; at++) {
        if (job->engines[at])
            runtime_readers[at]->forget(job->engines[at]);
        job->engines[at] = NULL;
    }
    job->is_managed = false;
}

void job_remove(struct job *job) {
    close_file(&job->memory);
    close_file(&job->timer_ring);
    space_clear(&job->space);
    forget_engines(job);
    process_remove(&job->process);
}

void job_renew(struct job *job) {
    struct process_facts facts;
    job->may_share_memory = false;
    if (read_stat(job->process.pid, job->process.pid, &facts)) {
        job->may_share_memory = facts.has_not_execed;
        memcpy(job->process.entry->name, facts.name, sizeof facts.name);
    }
    char command[sizeof job->process.entry->command] = "";
    if (read_once(open_file("/proc/%d/cmdline", job->process.pid), command, sizeof command))
        memcpy(job->process.entry->command, command, sizeof command);
    close_file(&job->memory);
    job->memory = open_file("/proc/%d/mem", job->process.pid);
    /* A job that is ending has no memory, and its files then belong to root. */
    bool is_denied = job->memory < 0 && (errno == EACCES || errno == EPERM) && *command;
    job->process.entry->remarks = (job->process.entry->remarks & ~NO_MEMORY_ACCESS) | is_denied * NO_MEMORY_ACCESS;
    keep_file(job->store, &job->memory);
    forget_engines(job);
    job->renewed_ns = store_time(job->store);
    job->changes_searched = 0;
}

bool job_has_execed(struct job *job) {
    enum { LONGEST_VFORK_NS = 1000 * MILLISECOND };
    char byte;
    struct process_facts facts;
    job->may_share_memory &= store_time(job->store) < job->process.entry->first_ns + LONGEST_VFORK_NS;
    if (job->may_share_memory)
        return read_stat(job->process.pid, job->process.pid, &facts) && !facts.has_not_execed;
    return job->memory >= 0 && pread(job->memory, &byte, 1, 0) == 0; /* While the program lives, that is an error. */
}

static bool lacks_engine(const struct job *job, size_t runtime) {
    return runtime_readers[runtime]->detect && !job->engines[runtime];
}

bool job_is_managed(struct job *job) {
    enum { SHORTEST_GAP_NS = 5 * MILLISECOND, LONGEST_GAP_NS = 2000 * MILLISECOND };
    bool lacks_some = false;
    for (size_t at = 0; runtime_readers[at]; at++)
        lacks_some |= lacks_engine(job, at);
    if (!lacks_some || job->memory < 0 || job->store->header->options & NATIVE_ONLY)
        return job->is_managed;
    uint64_t now = store_time(job->store);
    if (!job->changes_searched || now > job->next_search_ns) {
        space_refresh(&job->space);
        job->next_search_ns = now + clamp(now - job->renewed_ns, SHORTEST_GAP_NS, LONGEST_GAP_NS);
    }
    if (job->changes_searched != job->space.changes) {
        job->changes_searched = job->space.changes;
        memory_look_at(job->memory);
        for (size_t at = 0; runtime_readers[at]; at++)
            if (lacks_engine(job, at) &&
                (job->engines[at] = runtime_readers[at]->detect(&job->space, job->process.entry)))
                job->is_managed = true;
    }
    return job->is_managed;
}
