/* The task table, and the entries of its jobs and threads in the store. */
#include "recorder/core/tasks.h"

#include "recorder/core/recorder.h"

#define LIST_PUSH(head, item)                                                                                          \
    do {                                                                                                               \
        if (((item)->next = (head)))                                                                                   \
            (head)->link = &(item)->next;                                                                              \
        *((item)->link = &(head)) = (item);                                                                            \
    } while (0)

#define LIST_UNLINK(item)                                                                                              \
    do {                                                                                                               \
        if ((*(item)->link = (item)->next))                                                                            \
            (item)->next->link = (item)->link;                                                                         \
    } while (0)

void *process_with_pid(const struct recorder *recorder, pid_t pid) {
    return pid > 0 ? map_get(&recorder->tasks.by_pid, pid) : NULL;
}

void *task_with_tid(const struct recorder *recorder, pid_t tid) {
    return tid > 0 ? map_get(&recorder->tasks.by_tid, tid) : NULL;
}

void *process_add(struct recorder *recorder, size_t size, pid_t pid, pid_t parent, uint64_t time_ns) {
    struct store *store = &recorder->store;
    struct job_entry entry = {.pid = pid, .parent = parent, .first_ns = time_ns - store->origin_ns};
    struct job_entry *stored = pid > 0 ? store_add(store, JOB_TABLE, &entry, sizeof entry, FOR_COUNTS) : NULL;
    if (!stored)
        return NULL;
    struct process *process = allocate(size);
    uint32_t number = stored - (struct job_entry *)store_table(store, JOB_TABLE);
    *process = (struct process){.recorder = recorder, .pid = pid, .number = number, .entry = stored};
    *map_at(&recorder->tasks.by_pid, pid) = process;
    LIST_PUSH(recorder->tasks.processes, process);
    return process;
}

void *task_add(struct process *process, size_t size, pid_t tid, bool is_stored) {
    struct recorder *recorder = process->recorder;
    struct thread_entry entry = {.job = process->number, .tid = tid}, *stored = NULL;
    if (is_stored && !(stored = store_add(&recorder->store, THREAD_TABLE, &entry, sizeof entry, FOR_COUNTS)))
        return NULL;
    struct task *task = allocate(size);
    uint32_t number = stored ? stored - (struct thread_entry *)store_table(&recorder->store, THREAD_TABLE) : 0;
    *task = (struct task){.process = process, .tid = tid, .number = number, .entry = stored};
    if (tid > 0) /* The kernel gives 0 for a thread outside our PID namespace. */
        *map_at(&recorder->tasks.by_tid, tid) = task;
    LIST_PUSH(process->tasks, task);
    recorder->tasks.task_count++;
    return task;
}

void task_remove(struct task *task) {
    struct recorder *recorder = task->process->recorder;
    if (task_with_tid(recorder, task->tid) == task)
        map_remove(&recorder->tasks.by_tid, task->tid);
    LIST_UNLINK(task);
    recorder->tasks.task_count--;
    free(task);
}

void process_remove(struct process *process) {
    while (process->tasks)
        task_remove(process->tasks);
    if (process_with_pid(process->recorder, process->pid) == process)
        map_remove(&process->recorder->tasks.by_pid, process->pid);
    LIST_UNLINK(process);
    free(process);
}

void tasks_clear(struct task_table *table) {
    while (table->processes)
        process_remove(table->processes);
    map_clear(&table->by_pid, NULL);
    map_clear(&table->by_tid, NULL);
}
