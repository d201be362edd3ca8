/* From the kernel's records to events. See perf_event_open(2). */
#include "recorder/kernel_events/records.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "recorder/core/store.h"
#include "recorder/kernel_events/tasks.h"

bool awaits_launch;
uint64_t unsettled_until_ns;
static uint64_t loss_ns;

static struct task *first_task(struct stamp stamp, pid_t parent) {
    struct process *process = process_add(stamp.pid, parent, stamp.time_ns);
    if (process)
        process->entry->uid = getuid();
    return process ? task_add(process, stamp.tid, "?") : NULL;
}

/* A thread is new to us if it has taken its job's id in an exec, or if word of its birth was lost. */
static struct task *task_of(struct stamp stamp, bool is_exec) {
    struct task *task = task_with_tid(stamp.tid);
    struct process *process = process_with_pid(stamp.pid);
    if (task && task->process == process)
        return task;
    if (process)
        return task_add(process, stamp.tid, process->entry->name);
    if (!(is_exec && awaits_launch) && loss_ns <= store->origin_ns)
        return NULL;
    awaits_launch = false;
    return first_task(stamp, 0);
}

static void note_fault(struct task *task, const struct fault_record *fault, bool is_major) {
    const struct program *program = &task->process->program;
    bool is_agents = program_is_agents(program, fault->address) ||
                     (fault->convention != PERF_SAMPLE_REGS_ABI_NONE && program_is_agents(program, fault->instruction));
    /* The kernel works a fault's time and event out once, for all the events that count it. */
    if (!is_agents && fault->sample.time_ns != task->fault_ns)
        task_record(
            task,
            (struct event){.kind = EVENT_FAULT, .object = is_major ? "major" : "minor", .address = fault->address},
            fault->sample.time_ns);
    task->fault_ns = fault->sample.time_ns;
}

static const char *reason_of(const struct task *task) {
    return task->was_preempted ? "preempted" : "blocked";
}

/* Until it is back, the switch is pending, so that the trace has it even if the thread never runs again. */
static void note_leaving(struct task *task, bool is_preempted, uint64_t time_ns) {
    task->was_preempted = is_preempted;
    task->left_ns = is_recording ? time_ns : 0;
    struct pending *pending = is_recording ? writer_pending(&task->writer, EVENT_SWITCH, pool_ticks(time_ns)) : NULL;
    if (pending) {
        pending->since = pool_ticks(time_ns);
        strcpy(pending->object, reason_of(task));
        __atomic_store_n(&pending->kind, EVENT_SWITCH, __ATOMIC_RELEASE);
    }
}

static void note_return(struct task *task, uint64_t time_ns) {
    uint64_t now = pool_ticks(time_ns), took = clamp(now - pool_ticks(task->left_ns), 0, INT64_MAX);
    struct pending *pending = task->writer.block ? writer_pending(&task->writer, EVENT_SWITCH, now) : NULL;
    if (pending && pending->kind) {
        took = clamp(now - pending->since, 0, INT64_MAX); /* The clocks may have drifted apart since. */
        pending->kind = 0;
    }
    if (task->left_ns > loss_ns)
        writer_add(&task->writer,
                   &(struct event){.kind = EVENT_SWITCH, .object = reason_of(task), .ticks = KNOWN(took)},
                   (struct whereabouts){0}, now);
    else if (task->left_ns) /* It may have run meanwhile. */
        writer_lose(&task->writer, 1, now);
    task->left_ns = 0;
}

static void note_birth(struct task *maker, struct stamp child) {
    struct process *home = maker->process;
    program_write_held(home);
    bool is_process = child.pid != home->entry->pid;
    struct event event = {.kind = EVENT_FORK, .object = is_process ? "process" : "thread", .value = KNOWN(child.tid)};
    if (!home->program.has_agent)
        task_record(maker, event, child.time_ns);
    struct task *task = task_with_tid(child.tid);
    if (task && task->process->entry->pid == child.pid && child.time_ns <= unsettled_until_ns)
        return; /* It was found in /proc first. */
    if (!(task = is_process ? first_task(child, home->entry->pid) : task_add(home, child.tid, "")))
        return;
    task_rename(task, maker->name);
    task->is_followed = maker->is_followed && child.time_ns > unsettled_until_ns;
    if (is_process) {
        program_inherit(&task->process->program, &home->program);
        task->process->entry->uid = home->entry->uid;
        memcpy(task->process->entry->command, home->entry->command, sizeof home->entry->command);
    }
}

static void note_exec(struct task *task) {
    struct job_entry *entry = task->process->entry;
    for (struct task *other = task->process->tasks, *next; other; other = next) {
        next = other->next;
        task->is_followed |= other->is_followed;
        if (other != task)
            task_remove(other);
    }
    program_begin(task->process);
    memset(entry->command, 0, sizeof entry->command);
    if (!read_once(open_file("/proc/%d/cmdline", entry->pid), (char *)entry->command, sizeof entry->command))
        strcpy((char *)entry->command, task->name);
}

static bool is_ending(pid_t pid) {
    enum { EXITING = 4 };
    char text[512];
    unsigned flags = EXITING;
    if (read_once(open_file("/proc/%d/stat", pid), text, sizeof text) && strrchr(text, ')'))
        sscanf(strrchr(text, ')'), ") %*s %*s %*s %*s %*s %*s %u", &flags);
    return flags & EXITING;
}

/* The kernel also takes the events away from a program that changes its user, and tells that as an exit. */
static void note_end(struct task *task, uint64_t time_ns) {
    struct process *process = task->process;
    bool is_last = process->tasks == task && !task->next;
    program_write_held(process);
    if (is_last && !is_ending(process->entry->pid)) {
        process->entry->remarks |= LOST_AT_EXEC;
    } else {
        if (!process->program.has_agent)
            task_record(task, (struct event){.kind = EVENT_EXIT, .object = is_last ? "process" : "thread"}, time_ns);
        process->entry->ended_ns = is_last ? time_ns - store->origin_ns : 0;
    }
    task_remove(task);
}

/* Nobody knows whose records they were, so they count for the thread that came next. */
static void note_loss(struct stamp stamp, uint64_t count) {
    struct task *task = task_with_tid(stamp.tid);
    loss_ns = stamp.time_ns;
    if (is_recording)
        writer_lose(task ? &task->writer : &(struct writer){.pool = pool}, count, pool_ticks(stamp.time_ns));
}

void records_take(const struct perf_event_header *record, struct stamp stamp, int processor) {
    const int32_t *ids = (const void *)(record + 1);
    const uint64_t *words = (const void *)(record + 1);
    if (record->type == PERF_RECORD_LOST) {
        note_loss(stamp, words[1]);
        return;
    }
    bool is_exec = record->type == PERF_RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC;
    bool is_major = record->type == PERF_RECORD_SAMPLE && events_is_major(stamp.event);
    struct task *task = record->type == PERF_RECORD_EXIT ? task_with_tid(stamp.tid) : task_of(stamp, is_exec);
    uint64_t *speaker = task ? &task->speakers[processor][is_major] : NULL;
    if (!task || (*speaker = *speaker ?: stamp.event) != stamp.event)
        return;
    if (record->type == PERF_RECORD_SAMPLE) {
        note_fault(task, (const void *)record, is_major);
    } else if (record->type == PERF_RECORD_SWITCH && record->misc & PERF_RECORD_MISC_SWITCH_OUT) {
        note_leaving(task, record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT, stamp.time_ns);
    } else if (record->type == PERF_RECORD_SWITCH) {
        note_return(task, stamp.time_ns);
    } else if (record->type == PERF_RECORD_MMAP2) {
        program_map(task, (struct span){words[1], words[1] + words[2], words[5]}, words[3], ids[14] & PROT_EXEC,
                    (const char *)(words + 8), stamp.time_ns);
    } else if (record->type == PERF_RECORD_FORK) {
        note_birth(task, (struct stamp){ids[0], ids[2], stamp.time_ns, 0});
    } else if (record->type == PERF_RECORD_EXIT) {
        note_end(task, stamp.time_ns);
    } else if (record->type == PERF_RECORD_COMM && (task = task_with_tid(ids[1]))) {
        task_rename(task, (const char *)(words + 1));
        if (is_exec)
            note_exec(task);
    }
}
