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

void job_remove(struct job *job) {
    close_file(&job->memory);
    close_file(&job->timer_ring);
    space_clear(&job->space);
    python_forget(&job->python);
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
    python_forget(&job->python);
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

bool job_has_python(struct job *job) {
    enum { SHORTEST_GAP_NS = 5 * MILLISECOND, LONGEST_GAP_NS = 2000 * MILLISECOND };
    if (job->python.image || job->memory < 0 || job->store->header->options & NATIVE_ONLY)
        return job->python.image;
    uint64_t now = store_time(job->store);
    if (!job->changes_searched || now > job->next_search_ns) {
        space_refresh(&job->space);
        job->next_search_ns = now + clamp(now - job->renewed_ns, SHORTEST_GAP_NS, LONGEST_GAP_NS);
    }
    if (job->changes_searched != job->space.changes) {
        job->changes_searched = job->space.changes;
        memory_look_at(job->memory);
        if (python_find(&job->space, &job->python) == UNSUPPORTED_PYTHON)
            job->process.entry->remarks |= UNKNOWN_PYTHON;
    }
    return job->python.image;
}
