/* Giving each traced thread a writer of events, and finishing it. */
#include "recorder/kernel_events/reader.h"

#include <stdio.h>

struct traced_process *traced_process_add(struct event_reader *reader, pid_t pid, pid_t parent, uint64_t time_ns) {
    struct recorder *recorder = &reader->base.recorder;
    for (const struct process *former;
         (former = process_with_pid(recorder, pid));) /* The record of its end was lost. */
        traced_task_remove((struct traced_task *)former->tasks);
    struct traced_process *job = process_add(recorder, sizeof *job, pid, parent, time_ns);
    if (job)
        job->reader = reader;
    return job;
}

struct traced_task *traced_task_add(struct traced_process *job, pid_t tid, const char *name) {
    struct traced_task *former = task_with_tid(job->process.recorder, tid), *task;
    size_t size = sizeof *task + job->reader->base.rings.processor_count * sizeof *task->chosen_events;
    task = task_add(&job->process, size, tid, false);
    task->job = job;
    task->writer = pool_writer(&job->process, FROM_KERNEL, tid, task->name);
    task_rename(task, name);
    if (former)
        traced_task_remove(former);
    return task;
}

void traced_task_remove(struct traced_task *task) {
    struct traced_process *job = task->job;
    writer_finish(&task->writer);
    task_remove(&task->task);
    if (!job->process.tasks) {
        program_write_held(job);
        program_clear(&job->program);
        process_remove(&job->process);
    }
}

void task_rename(struct traced_task *task, const char *name) {
    snprintf(task->name, sizeof task->name, "%s", name);
    if (task->writer.block)
        memcpy(task->writer.block->header.name, task->name, sizeof task->name);
    if (task->task.tid == task->job->process.pid)
        memcpy(task->job->process.entry->name, task->name, sizeof task->name);
}

void task_record(struct traced_task *task, struct event event, uint64_t time_ns) {
    if (task->job->reader->is_recording && task->writer.wanted & BIT(event.kind))
        writer_add(&task->writer, &event, (struct stack_cells){0}, ticks_at(task->job->reader, time_ns));
}
