/* The list of jobs, and what each is running. */
#include "recorder/sampler/job.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "recorder/core/memory.h"

struct job *jobs;

bool read_stat(pid_t pid, pid_t tid, struct process_facts *facts) {
    enum { FORKED_WITH_NO_EXEC = 0x40 };
    char text[1024], state;
    unsigned flags;
    read_once(open_file("/proc/%d/task/%d/stat", pid, tid), text, sizeof text);
    const char *name = strchr(text, '('), *rest = strrchr(text, ')');
    if (!name || !rest ||
        sscanf(rest, ") %c %d %*d %*d %*d %*d %u %*u %*u %*u %*u %*u %*u %*d %*d %*d %*d %*d %*d %lu", &state,
               &facts->parent, &flags, &facts->born) != 4)
        return false;
    snprintf(facts->name, sizeof facts->name, "%.*s", (int)(rest - name - 1), name + 1);
    facts->has_not_execed = flags & FORKED_WITH_NO_EXEC;
    facts->is_zombie = state == 'Z' || state == 'X';
    facts->is_running = state == 'R';
    return true;
}

/* The first or last number on a line. */
static long status_number(const char *status, const char *label, bool last) {
    char *at = strstr(status, label);
    long number = 0;
    for (at = at ? at + strlen(label) : NULL; at && *at == '\t'; at = last ? at : NULL)
        number = strtol(at, &at, 10);
    return number;
}

bool read_facts(pid_t tid, struct process_facts *facts) {
    char status[2048];
    if (!read_once(open_file("/proc/%d/status", tid), status, sizeof status))
        return false;
    facts->leader = status_number(status, "\nTgid:", false);
    facts->uid = status_number(status, "\nUid:", false);
    facts->own_id = status_number(status, "\nNSpid:", true) ?: tid;
    return read_stat(facts->leader, tid, facts);
}

struct job *job_with_pid(pid_t pid) {
    struct job *job = jobs;
    while (job && job->pid != pid)
        job = job->next;
    return job;
}

struct job *job_add(pid_t pid, const struct process_facts *facts) {
    struct job_entry entry = {.pid = pid,
                              .own_pid = facts->own_id,
                              .parent = facts->parent,
                              .uid = facts->uid,
                              .born = facts->born,
                              .first_ns = store_time()};
    struct job_entry *stored = store_add(JOB_TABLE, &entry, sizeof entry, FOR_COUNTS);
    if (!stored)
        return NULL;
    struct job *job = allocate(sizeof *job);
    uint32_t number = stored - (struct job_entry *)store_table(JOB_TABLE);
    *job = (struct job){.next = jobs,
                        .pid = pid,
                        .number = number,
                        .entry = stored,
                        .memory = -1,
                        .space = {.pid = pid, .job = number},
                        .timer_ring = -1};
    job_renew(job);
    return jobs = job;
}

void job_remove(struct job *job) {
    struct job **link = &jobs;
    while (*link != job)
        link = &(*link)->next;
    *link = job->next;
    close_file(&job->memory);
    close_file(&job->timer_ring);
    space_clear(&job->space);
    python_forget(&job->python);
    free(job);
}

void job_renew(struct job *job) {
    struct process_facts facts;
    job->may_share_memory = false;
    if (read_stat(job->pid, job->pid, &facts)) {
        job->may_share_memory = facts.has_not_execed;
        memcpy(job->entry->name, facts.name, sizeof facts.name);
    }
    char command[sizeof job->entry->command] = "";
    if (read_once(open_file("/proc/%d/cmdline", job->pid), command, sizeof command))
        memcpy(job->entry->command, command, sizeof command);
    close_file(&job->memory);
    job->memory = open_file("/proc/%d/mem", job->pid);
    /* One that is ending has no memory, and its files then belong to root. */
    bool is_denied = job->memory < 0 && (errno == EACCES || errno == EPERM) && *command;
    job->entry->remarks = (job->entry->remarks & ~NO_MEMORY_ACCESS) | is_denied * NO_MEMORY_ACCESS;
    keep_file(&job->memory);
    python_forget(&job->python);
    job->renewed_ns = store_time();
    job->changes_searched = 0;
}

bool job_has_execed(struct job *job) {
    enum { LONGEST_VFORK_NS = 1000 * MILLISECOND };
    char byte;
    struct process_facts facts;
    job->may_share_memory &= store_time() < job->entry->first_ns + LONGEST_VFORK_NS;
    if (job->may_share_memory)
        return read_stat(job->pid, job->pid, &facts) && !facts.has_not_execed;
    return job->memory >= 0 && pread(job->memory, &byte, 1, 0) == 0; /* While the program lives, that is an error. */
}

bool job_has_python(struct job *job) {
    enum { SHORTEST_GAP_NS = 5 * MILLISECOND, LONGEST_GAP_NS = 2000 * MILLISECOND };
    if (job->python.image || job->memory < 0 || store->options & NATIVE_ONLY)
        return job->python.image;
    uint64_t now = store_time();
    if (!job->changes_searched || now > job->next_search_ns) {
        space_refresh(&job->space);
        job->next_search_ns = now + clamp(now - job->renewed_ns, SHORTEST_GAP_NS, LONGEST_GAP_NS);
    }
    if (job->changes_searched != job->space.changes) {
        job->changes_searched = job->space.changes;
        memory_look_at(job->memory);
        if (python_find(&job->space, &job->python) == UNSUPPORTED_PYTHON)
            job->entry->remarks |= UNKNOWN_PYTHON;
    }
    return job->python.image;
}
