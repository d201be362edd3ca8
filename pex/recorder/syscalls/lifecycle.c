/* The births, execs, mappings and ends of the threads whose system calls are counted. */
#include "recorder/syscalls/counter.h"

#include <errno.h>
#include <stdio.h>
#include <time.h>

#include "recorder/core/proc.h"

/* A birth is recorded some time after the events were inherited, or were not. */
enum { LONGEST_BIRTH_NS = 100 * MILLISECOND, MOST_LISTINGS = 20 };

static struct counted_task *task_of(const struct counter *counter, pid_t tid) {
    return task_with_tid(&counter->reader.recorder, tid);
}

static size_t chosen_events_size(const struct counter *counter) {
    return counter->reader.rings.processor_count * RECORD_KINDS * sizeof(uint64_t);
}

static struct counted_process *new_process(struct counter *counter, pid_t pid, pid_t parent, uint64_t time_ns) {
    struct counted_process *added = process_add(&counter->reader.recorder, sizeof *added, pid, parent, time_ns);
    if (added) /* The records say what was mapped when. /proc would tell of a later time. */
        added->space = (struct space){
            .unwinder = &counter->unwinder, .pid = pid, .job = added->process.number, .read_ns = INT64_MAX};
    return added;
}

/* The new task replaces any that had its id. `job` may be NULL. */
static struct counted_task *new_task(struct counter *counter, struct counted_process *job, pid_t tid,
                                     uint64_t followed_ns) {
    if (task_of(counter, tid))
        task_remove(&task_of(counter, tid)->task);
    struct counted_task *task =
        job ? task_add(&job->process, sizeof *task + chosen_events_size(counter), tid, true) : NULL;
    if (task) {
        task->job = job;
        task->is_alive = true;
        task->followed_ns = followed_ns;
        job->living++;
    }
    return task;
}

struct counted_task *task_of_record(struct counter *counter, const struct stamp *stamp, int processor,
                                    enum record_kind kind) {
    struct counted_task *task = task_of(counter, stamp->tid);
    return task && is_chosen_event(&task->chosen_events[processor * RECORD_KINDS + kind], stamp->event) ? task : NULL;
}

static void note_birth(struct counter *counter, const struct counted_task *parent, pid_t pid, pid_t tid,
                       uint64_t time_ns) {
    const struct counted_task *known = task_of(counter, tid);
    if (known && known->is_alive && known->task.process->pid == pid)
        return;
    struct counted_process *job = parent->job;
    if (pid == tid && (job = new_process(counter, pid, parent->task.process->pid, time_ns))) {
        const struct space *from = &parent->job->space;
        for (const struct mapping *old = from->mappings; old < from->mappings + from->count; old++) {
            space_add(&job->space, old->start, old->end, old->offset, old->inode, old->path ?: "");
            job->space.mappings[job->space.count - 1].image = old->image;
            job->space.mappings[job->space.count - 1].bias = old->bias;
        }
        job->resident.parents_id = parent->job->resident.id;
        memcpy(job->process.entry->name, parent->task.entry->name, TASK_NAME_SIZE);
    }
    bool has_all = time_ns > LONGEST_BIRTH_NS && parent->followed_ns < time_ns - LONGEST_BIRTH_NS;
    struct counted_task *task = new_task(counter, job, tid, has_all ? 0 : UINT64_MAX);
    if (task)
        memcpy(task->task.entry->name, parent->task.entry->name, sizeof task->task.entry->name);
}

/* Whichever thread called exec now has the job's id, and is its only one. */
static void note_exec(const struct counter *counter, struct counted_task *task, const char *name) {
    struct counted_process *job = task->job;
    if (!task->is_alive)
        memset(task->chosen_events, 0, chosen_events_size(counter));
    task->is_alive = true;
    task->is_in_exec = false;
    job->living = 1;
    job->resident = (struct resident){0};
    space_clear(&job->space);
    job->space.read_ns = INT64_MAX;
    snprintf(job->process.entry->name, TASK_NAME_SIZE, "%s", name);
}

static void note_end(const struct counter *counter, struct counted_task *task, uint64_t time_ns) {
    task->is_alive = false;
    if (--task->job->living)
        return;
    space_clear(&task->job->space);
    if (task->is_in_exec) /* The kernel takes the events away from a program that changes its user. */
        task->task.process->entry->remarks |= LOST_AT_EXEC;
    else
        task->task.process->entry->ended_ns = time_ns - counter->reader.recorder.store.origin_ns;
}

void lifecycle_note(struct counter *counter, const struct perf_event_header *record, const struct stamp *stamp,
                    int processor) {
    const int32_t *ids = (const void *)(record + 1);
    const uint64_t *words = (const void *)(record + 1);
    bool is_exec = record->type == PERF_RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC;
    struct counted_task *task = task_of(counter, stamp->tid);
    if (is_exec && counter->reader.awaits_launch &&
        (task = new_task(counter, new_process(counter, stamp->pid, 0, stamp->time_ns), stamp->tid, 0))) {
        counter->reader.awaits_launch = false;
        tally_launch(counter, task);
    }
    if (task && is_exec)
        note_exec(counter, task, (const char *)(words + 1));
    if (!(task = task_of_record(counter, stamp, processor,
                                record->type == PERF_RECORD_READ ? FINAL_RECORDS : LIFE_RECORDS)))
        return;
    if (record->type == PERF_RECORD_FORK) {
        note_birth(counter, task, ids[0], ids[2], stamp->time_ns);
    } else if (record->type == PERF_RECORD_COMM && (task = task_of(counter, ids[1]))) {
        snprintf(task->task.entry->name, sizeof task->task.entry->name, "%s", (const char *)(words + 1));
    } else if (record->type == PERF_RECORD_MMAP2) {
        space_add(&task->job->space, words[1], words[1] + words[2], words[3], words[5], (const char *)(words + 8));
    } else if (record->type == PERF_RECORD_EXIT && task->is_alive) {
        note_end(counter, task, stamp->time_ns);
    } else if (record->type == PERF_RECORD_READ) {
        task->faults += words[1];
        task->cpu_ns += words[2];
        if (++task->final_records == counter->online_count) {
            task->task.entry->faults = task->faults;
            task->task.entry->cpu_ns = task->cpu_ns;
        }
    }
}

/* Sets `has_grown` if some thread lacked its events. Returns 0, or an errno. */
static int follow_threads(struct counter *counter, struct counted_process *job, bool *has_grown) {
    int error;
    pid_t *tids = list_threads(job->process.pid, &error);
    for (const pid_t *tid = tids; *tid && !error; tid++) {
        struct counted_task *task = task_of(counter, *tid);
        bool is_known = task && task->job == job && task->is_alive;
        if (is_known && task->followed_ns != UINT64_MAX)
            continue;
        if ((error = tracepoints_follow(counter, *tid)) == ESRCH) {
            error = 0;
            continue;
        }
        *has_grown = true;
        if (is_known || (task = new_task(counter, job, *tid, 0))) {
            task->followed_ns = clock_ns(CLOCK_MONOTONIC);
            read_thread_name(job->process.pid, *tid, task->task.entry->name);
        }
    }
    free(tids);
    return error;
}

/* Threads are born meanwhile, so they are listed again until none is new. */
int lifecycle_follow(struct counter *counter, pid_t pid) {
    counter->reader.catch_up(&counter->reader);
    const struct counted_task *leader = task_of(counter, pid);
    struct counted_process *job = leader && leader->job->living ? leader->job : NULL;
    bool is_new = !job, has_grown = true;
    if (is_new && !(job = new_process(counter, pid, 0, clock_ns(CLOCK_MONOTONIC))))
        return ENOSPC;
    job->process.entry->remarks |= is_new ? WAS_RUNNING : 0;
    int error = 0;
    for (int listings = 0; has_grown && !error && listings < MOST_LISTINGS; listings++) {
        has_grown = false;
        error = follow_threads(counter, job, &has_grown);
        if (is_new && !listings) {
            space_refresh(&job->space);
            job->space.read_ns = INT64_MAX;
        }
        counter->reader.catch_up(&counter->reader);
    }
    job->process.entry->remarks |= error ? NOT_FOLLOWED : 0;
    return error;
}
