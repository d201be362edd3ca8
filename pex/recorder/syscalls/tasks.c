/* The jobs and threads whose system calls are counted. */
#include "recorder/syscalls/tasks.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "recorder/syscalls/tally.h"

/* A birth is recorded some time after the events were inherited, or were not. */
enum { LONGEST_BIRTH_NS = 100 * MILLISECOND, MOST_LISTINGS = 20 };

static struct map tasks, processes;
static bool awaits_launch;

static struct task *task_of(pid_t tid) {
    return tid > 0 ? map_get(&tasks, tid) : NULL;
}

static struct process *new_process(pid_t pid, pid_t parent, uint64_t time_ns) {
    struct job_entry entry = {.pid = pid, .parent = parent, .first_ns = time_ns - store->origin_ns};
    uint32_t job = store->tables[JOB_TABLE].used / sizeof entry;
    struct job_entry *stored = store_add(JOB_TABLE, &entry, sizeof entry, FOR_COUNTS);
    if (!stored)
        return NULL;
    struct process *process = *map_at(&processes, job + 1) = allocate(sizeof *process);
    /* The records say what was mapped when. /proc would tell of a later time. */
    *process = (struct process){.entry = stored, .space = {.pid = pid, .job = job, .read_ns = INT64_MAX}};
    return process;
}

static void release_task(void *task) {
    free(((struct task *)task)->events);
    free(task);
}

static struct task *new_task(struct process *process, pid_t tid, uint64_t followed_ns) {
    struct thread_entry entry = {.job = process ? process->space.job : 0, .tid = tid};
    uint32_t number = store->tables[THREAD_TABLE].used / sizeof entry;
    struct thread_entry *stored = process ? store_add(THREAD_TABLE, &entry, sizeof entry, FOR_COUNTS) : NULL;
    if (task_of(tid))
        release_task(task_of(tid));
    struct task *task = *map_at(&tasks, tid) = stored ? allocate(sizeof *task) : NULL;
    if (task) {
        *task = (struct task){process, stored, number, .is_alive = true, .followed_ns = followed_ns};
        task->events = allocate(processor_count * EVENT_KINDS * sizeof *task->events);
        process->living++;
    }
    return task;
}

struct task *task_speaking(const struct stamp *stamp, int processor, enum event_kind kind) {
    struct task *task = task_of(stamp->tid);
    uint64_t *event = task ? &task->events[processor * EVENT_KINDS + kind] : NULL;
    if (event && !*event)
        *event = stamp->event;
    return event && *event == stamp->event ? task : NULL;
}

static void note_birth(const struct task *parent, pid_t pid, pid_t tid, uint64_t time_ns) {
    const struct task *known = task_of(tid);
    if (known && known->is_alive && known->process->entry->pid == pid)
        return;
    struct process *process = parent->process;
    if (pid == tid && (process = new_process(pid, parent->process->entry->pid, time_ns))) {
        const struct space *from = &parent->process->space;
        for (const struct mapping *old = from->mappings; old < from->mappings + from->count; old++) {
            space_add(&process->space, old->start, old->end, old->offset, old->inode, old->path ?: "");
            process->space.mappings[process->space.count - 1].image = old->image;
            process->space.mappings[process->space.count - 1].bias = old->bias;
        }
        process->resident.parents_id = parent->process->resident.id;
        memcpy(process->entry->name, parent->entry->name, sizeof process->entry->name);
    }
    bool has_all = time_ns > LONGEST_BIRTH_NS && parent->followed_ns < time_ns - LONGEST_BIRTH_NS;
    struct task *task = new_task(process, tid, has_all ? 0 : UINT64_MAX);
    if (task)
        memcpy(task->entry->name, parent->entry->name, sizeof task->entry->name);
}

/* Whichever thread called exec now has the job's id, and is its only one. */
static void note_exec(struct task *task, const char *name) {
    struct process *process = task->process;
    if (!task->is_alive)
        memset(task->events, 0, processor_count * EVENT_KINDS * sizeof *task->events);
    task->is_alive = true;
    task->is_in_exec = false;
    process->living = 1;
    process->resident = (struct resident){0};
    space_clear(&process->space);
    process->space.read_ns = INT64_MAX;
    snprintf(process->entry->name, sizeof process->entry->name, "%s", name);
}

static void note_end(struct task *task, uint64_t time_ns) {
    task->is_alive = false;
    if (--task->process->living)
        return;
    space_clear(&task->process->space);
    if (task->is_in_exec) /* The kernel takes the events away from a program that changes its user. */
        task->process->entry->remarks |= LOST_AT_EXEC;
    else
        task->process->entry->ended_ns = time_ns - store->origin_ns;
}

void tasks_note(const struct perf_event_header *record, const struct stamp *stamp, int processor) {
    const int32_t *ids = (const void *)(record + 1);
    const uint64_t *words = (const void *)(record + 1);
    bool is_exec = record->type == PERF_RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC;
    struct task *task = task_of(stamp->tid);
    if (is_exec && awaits_launch && (task = new_task(new_process(stamp->pid, 0, stamp->time_ns), stamp->tid, 0))) {
        awaits_launch = false;
        tally_launch(task);
    }
    if (task && is_exec)
        note_exec(task, (const char *)(words + 1));
    if (!(task = task_speaking(stamp, processor, record->type == PERF_RECORD_READ ? FINAL_RECORDS : LIFE_RECORDS)))
        return;
    if (record->type == PERF_RECORD_FORK) {
        note_birth(task, ids[0], ids[2], stamp->time_ns);
    } else if (record->type == PERF_RECORD_COMM && (task = task_of(ids[1]))) {
        snprintf(task->entry->name, sizeof task->entry->name, "%s", (const char *)(words + 1));
    } else if (record->type == PERF_RECORD_MMAP2) {
        space_add(&task->process->space, words[1], words[1] + words[2], words[3], words[5], (const char *)(words + 8));
    } else if (record->type == PERF_RECORD_EXIT && task->is_alive) {
        note_end(task, stamp->time_ns);
    } else if (record->type == PERF_RECORD_READ) {
        task->faults += words[1];
        task->cpu_ns += words[2];
        if (++task->final_records == online_count) {
            task->entry->faults = task->faults;
            task->entry->cpu_ns = task->cpu_ns;
        }
    }
}

int tasks_follow_launch(void) {
    awaits_launch = true;
    return events_follow(0);
}

/* Returns how many threads lacked their events, or minus the error's number. */
static int follow_threads(struct process *process) {
    char path[64];
    pid_t pid = process->entry->pid, tid;
    snprintf(path, sizeof path, "/proc/%d/task", pid);
    DIR *folder = opendir(path);
    int count = folder || errno == ENOENT ? 0 : -errno;
    for (const struct dirent *file; folder && count >= 0 && (file = readdir(folder));) {
        struct task *task = task_of(tid = atoi(file->d_name));
        bool is_known = task && task->process == process && task->is_alive;
        if (!tid || (is_known && task->followed_ns != UINT64_MAX))
            continue;
        int error = events_follow(tid);
        if (error == ESRCH)
            continue;
        count = error ? -error : count + 1;
        if (is_known || (task = new_task(process, tid, 0))) {
            task->followed_ns = clock_ns(CLOCK_MONOTONIC);
            read_once(open_file("%s/%d/comm", path, tid), task->entry->name, sizeof process->entry->name);
            task->entry->name[strcspn(task->entry->name, "\n")] = 0;
        }
    }
    if (folder)
        closedir(folder);
    return count;
}

int tasks_follow(pid_t pid, void (*catch_up)(void)) {
    catch_up();
    const struct task *leader = task_of(pid);
    struct process *process = leader && leader->process->living ? leader->process : NULL;
    bool is_new = !process;
    if (is_new && !(process = new_process(pid, 0, clock_ns(CLOCK_MONOTONIC))))
        return ENOSPC;
    process->entry->remarks |= is_new ? WAS_RUNNING : 0;
    int count = 1;
    for (int listings = 0; count > 0 && listings < MOST_LISTINGS; listings++) {
        count = follow_threads(process);
        if (is_new && !listings) {
            space_refresh(&process->space);
            process->space.read_ns = INT64_MAX;
        }
        catch_up();
    }
    process->entry->remarks |= count < 0 ? NOT_FOLLOWED : 0;
    return count < 0 ? -count : 0;
}

static void release_process(void *process) {
    space_clear(&((struct process *)process)->space);
    free(process);
}

void tasks_forget(void) {
    map_clear(&tasks, release_task);
    map_clear(&processes, release_process);
    awaits_launch = false;
}
