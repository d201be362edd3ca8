/* A thread's files in /proc. */
#include "thread.h"

#include <stdio.h>

#include "python/objects.h"

size_t thread_count;

struct thread *thread_with_tid(struct job *job, pid_t tid) {
    struct thread *thread = job->threads;
    while (thread && thread->tid != tid)
        thread = thread->next;
    return thread;
}

void thread_add(struct job *job, pid_t tid, const struct process_facts *facts, bool is_new) {
    struct thread_entry entry = {.job = job->number, .tid = tid};
    memcpy(entry.name, facts->name, sizeof facts->name);
    struct thread_entry *stored = store_add(THREAD_TABLE, &entry, sizeof entry, FOR_COUNTS);
    if (!stored)
        return;
    struct thread *thread = allocate(sizeof *thread);
    *thread = (struct thread){.next = job->threads,
                              .job = job,
                              .tid = tid,
                              .own_tid = facts->own_id,
                              .number = stored - (struct thread_entry *)store_table(THREAD_TABLE),
                              .entry = stored,
                              .schedule_file = -1,
                              .state_file = -1,
                              .is_new = is_new,
                              .has_schedule = is_new,
                              .running_node = NO_NODE,
                              .events = NO_EVENTS};
    job->threads = thread;
    job->is_dormant = false;
    thread_count++;
}

void thread_let_go(struct thread *thread) {
    polls_settle(thread);
    close_file(&thread->schedule_file);
    close_file(&thread->state_file);
    events_close(&thread->events);
}

void thread_remove(struct thread *thread) {
    struct thread **link = &thread->job->threads;
    while (*link != thread)
        link = &(*link)->next;
    *link = thread->next;
    thread_let_go(thread);
    writer_finish(&thread->writer);
    thread_count--;
    free(thread);
}

void thread_count_busy(struct thread *thread, int32_t node, uint32_t intervals, uint64_t time_ns) {
    tree_count(node, false, intervals, time_ns, &thread->latest);
    if (!pool || !intervals)
        return;
    if (!thread->writer.pool)
        thread->writer = pool_writer(FROM_SAMPLER, thread->job->number, thread->job->pid, thread->tid, "");
    uint64_t time = pool_ticks(store->origin_ns + time_ns);
    if (node == NO_NODE)
        writer_lose(&thread->writer, 1, time);
    else
        writer_add(&thread->writer, &(struct event){.kind = EVENT_SAMPLE, .value = KNOWN(intervals)},
                   (struct whereabouts){.cell = node}, time);
}

static size_t read_own(const struct thread *thread, int *file, const char *name, char *text, size_t size) {
    if (*file >= 0)
        return read_text(*file, text, size);
    *file = open_file("/proc/%d/task/%d/%s", thread->job->pid, thread->tid, name);
    size_t length = read_text(*file, text, size);
    keep_file(file);
    return length;
}

bool thread_schedule(struct thread *thread, struct schedule *schedule) {
    char text[80], *at = text;
    bool is_there = read_own(thread, &thread->schedule_file, "schedstat", text, sizeof text);
    schedule->cpu_ns = strtoull(at, &at, 10);
    schedule->queued_ns = strtoull(at, &at, 10);
    schedule->turns = strtoull(at, &at, 10);
    return is_there;
}

enum thread_state thread_state(struct thread *thread, struct snapshot *snapshot) {
    char text[256];
    *snapshot = (struct snapshot){0};
    if (thread->job->memory >= 0 && read_own(thread, &thread->state_file, "syscall", text, sizeof text)) {
        /* "running"; or the call's number (-1 in a page fault or a stop), its arguments, and the two registers. */
        char *last = strrchr(text, ' ');
        if (!last)
            return RUNNING;
        *last = 0;
        snapshot->registers.values[RIP] = strtoull(last + 1, NULL, 16);
        snapshot->registers.values[RSP] = strtoull(strrchr(text, ' ') ?: text, NULL, 16);
        snapshot->registers.known = 1 << RIP | 1 << RSP;
        snapshot->is_asleep = true;
        snapshot->in_system_call = *text != '-';
        if (snapshot->registers.values[RIP])
            return ASLEEP;
        snapshot->registers.known = 0;
    }
    struct process_facts facts;
    if (!read_stat(thread->job->pid, thread->tid, &facts) || facts.is_zombie)
        return ENDED;
    return facts.is_running ? RUNNING : ASLEEP;
}

void thread_review_name(struct thread *thread) {
    enum { GAP_NS = 200 * MILLISECOND };
    const struct python *python = &thread->job->python;
    uint64_t now = store_time(), self = thread->python.self;
    bool is_pythons_own = self || (thread->python.position && thread->tid == thread->job->pid);
    if (now < thread->name_ns && is_pythons_own <= thread->is_named_by_python)
        return;
    thread->name_ns = now + clamp(thread->entry->intervals * store->interval_ns, 0, GAP_NS);
    char name[sizeof thread->entry->name] = "MainThread";
    if (self ? object_text(python, object_attribute(python, self, "_name"), name, sizeof name) : is_pythons_own) {
        thread->is_named_by_python = true;
    } else {
        int file = open_file("/proc/%d/task/%d/comm", thread->job->pid, thread->tid);
        size_t length = read_once(file, name, sizeof name);
        if (!length || thread->is_named_by_python)
            return;
        name[length - 1] = 0;
    }
    memcpy(thread->entry->name, name, sizeof name);
}
