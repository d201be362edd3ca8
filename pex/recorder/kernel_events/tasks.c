/* The jobs and threads that the kernel tells of. */
#include "recorder/kernel_events/tasks.h"

#include <stdio.h>

#include "recorder/core/store.h"
#include "recorder/kernel_events/events.h"

bool is_recording;
static struct map tasks, processes;

struct process *process_with_pid(pid_t pid) {
    return pid > 0 ? map_get(&processes, pid) : NULL;
}

struct task *task_with_tid(pid_t tid) {
    return tid > 0 ? map_get(&tasks, tid) : NULL;
}

struct process *process_add(pid_t pid, pid_t parent, uint64_t time_ns) {
    for (const struct process *former; (former = process_with_pid(pid));) /* Word of its end was lost. */
        task_remove(former->tasks);
    struct job_entry entry = {.pid = pid, .parent = parent, .first_ns = time_ns - store->origin_ns};
    struct job_entry *stored = pid > 0 ? store_add(JOB_TABLE, &entry, sizeof entry, FOR_COUNTS) : NULL;
    if (!stored)
        return NULL;
    struct process *process = *map_at(&processes, pid) = allocate(sizeof *process);
    *process = (struct process){.entry = stored, .number = stored - (struct job_entry *)store_table(JOB_TABLE)};
    return process;
}

struct task *task_add(struct process *process, pid_t tid, const char *name) {
    struct task *task = allocate(sizeof *task + processor_count * sizeof *task->speakers);
    *task = (struct task){.next = process->tasks, .process = process, .tid = tid};
    task->writer = pool_writer(FROM_KERNEL, process->number, process->entry->pid, tid, task->name);
    task_rename(task, name);
    process->tasks = task;
    if (task_with_tid(tid))
        task_remove(task_with_tid(tid));
    return *map_at(&tasks, tid) = task;
}

void task_rename(struct task *task, const char *name) {
    snprintf(task->name, sizeof task->name, "%s", name);
    if (task->writer.block)
        memcpy(task->writer.block->header.name, task->name, sizeof task->name);
    if (task->tid == task->process->entry->pid)
        memcpy(task->process->entry->name, task->name, sizeof task->name);
}

static void release_process(void *process) {
    program_clear(&((struct process *)process)->program);
    free(process);
}

void task_remove(struct task *task) {
    struct process *process = task->process;
    struct task **link = &process->tasks;
    while (*link != task)
        link = &(*link)->next;
    *link = task->next;
    *map_at(&tasks, task->tid) = NULL;
    writer_finish(&task->writer);
    free(task);
    if (!process->tasks) {
        program_write_held(process);
        *map_at(&processes, process->entry->pid) = NULL;
        release_process(process);
    }
}

void task_record(struct task *task, struct event event, uint64_t time_ns) {
    if (is_recording && task->writer.wanted & BIT(event.kind))
        writer_add(&task->writer, &event, (struct whereabouts){0}, pool_ticks(time_ns));
}

void processes_visit(void (*visit)(struct process *)) {
    for (size_t at = 0; at < processes.size; at++)
        if (processes.slots[at].value)
            visit(processes.slots[at].value);
}

void tasks_forget(void) {
    map_clear(&tasks, free);
    map_clear(&processes, release_process);
}
