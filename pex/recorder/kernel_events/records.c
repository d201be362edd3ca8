/* From the kernel's records to events. See perf_event_open(2). */
#include "recorder/kernel_events/reader.h"

#include <sys/mman.h>
#include <unistd.h>

static struct traced_task *first_task(struct event_reader *reader, struct stamp stamp, pid_t parent) {
    struct traced_process *job = traced_process_add(reader, stamp.pid, parent, stamp.time_ns);
    if (job)
        job->process.entry->uid = getuid();
    return job ? traced_task_add(job, stamp.tid, "?") : NULL;
}

/* A thread is new to us if it has taken its job's id in an exec, or if the record of its birth was lost. */
static struct traced_task *task_of(struct event_reader *reader, struct stamp stamp, bool is_exec) {
    const struct recorder *recorder = &reader->base.recorder;
    struct traced_task *task = task_with_tid(recorder, stamp.tid);
    struct traced_process *job = process_with_pid(recorder, stamp.pid);
    if (task && task->job == job)
        return task;
    if (job)
        return traced_task_add(job, stamp.tid, job->process.entry->name);
    if (!(is_exec && reader->base.awaits_launch) && reader->loss_ns <= recorder->store.origin_ns)
        return NULL;
    reader->base.awaits_launch = false;
    return first_task(reader, stamp, 0);
}

static void note_fault(struct traced_task *task, const struct fault_record *fault, bool is_major) {
    const struct program *program = &task->job->program;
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

static const char *reason_of(const struct traced_task *task) {
    return task->was_preempted ? "preempted" : "blocked";
}

/* Until the thread is back, the switch is pending, so that the trace has it even if the thread never runs again. */
static void note_leaving(struct event_reader *reader, struct traced_task *task, bool is_preempted, uint64_t time_ns) {
    task->was_preempted = is_preempted;
    task->left_ns = reader->is_recording ? time_ns : 0;
    struct pending *pending =
        reader->is_recording ? writer_pending(&task->writer, EVENT_SWITCH, ticks_at(reader, time_ns)) : NULL;
    if (pending) {
        pending->since = ticks_at(reader, time_ns);
        strcpy(pending->object, reason_of(task));
        __atomic_store_n(&pending->kind, EVENT_SWITCH, __ATOMIC_RELEASE);
    }
}

static void note_return(struct event_reader *reader, struct traced_task *task, uint64_t time_ns) {
    uint64_t now = ticks_at(reader, time_ns), took = clamp(now - ticks_at(reader, task->left_ns), 0, INT64_MAX);
    struct pending *pending = task->writer.block ? writer_pending(&task->writer, EVENT_SWITCH, now) : NULL;
    if (pending && pending->kind) {
        took = clamp(now - pending->since, 0, INT64_MAX); /* The clocks may have drifted apart since. */
        pending->kind = 0;
    }
    if (task->left_ns > reader->loss_ns)
        writer_add(&task->writer,
                   &(struct event){.kind = EVENT_SWITCH, .object = reason_of(task), .ticks = KNOWN(took)},
                   (struct stack_cells){0}, now);
    else if (task->left_ns) /* The thread may have run meanwhile. */
        writer_lose(&task->writer, 1, now);
    task->left_ns = 0;
}

static void note_birth(struct event_reader *reader, struct traced_task *maker, struct stamp child) {
    struct traced_process *home = maker->job;
    program_write_held(home);
    bool is_process = child.pid != home->process.pid;
    struct event event = {.kind = EVENT_FORK, .object = is_process ? "process" : "thread", .value = KNOWN(child.tid)};
    if (!home->program.has_agent)
        task_record(maker, event, child.time_ns);
    struct traced_task *task = task_with_tid(&reader->base.recorder, child.tid);
    if (task && task->job->process.pid == child.pid && child.time_ns <= reader->unsettled_until_ns)
        return; /* The child was found in /proc first. */
    if (!(task = is_process ? first_task(reader, child, home->process.pid) : traced_task_add(home, child.tid, "")))
        return;
    task_rename(task, maker->name);
    task->is_followed = maker->is_followed && child.time_ns > reader->unsettled_until_ns;
    if (is_process) {
        program_inherit(&task->job->program, &home->program);
        task->job->process.entry->uid = home->process.entry->uid;
        memcpy(task->job->process.entry->command, home->process.entry->command, sizeof home->process.entry->command);
    }
}

static void note_exec(struct traced_task *task) {
    struct job_entry *entry = task->job->process.entry;
    for (struct traced_task *other = (struct traced_task *)task->job->process.tasks, *next; other; other = next) {
        next = (struct traced_task *)other->task.next;
        task->is_followed |= other->is_followed;
        if (other != task)
            traced_task_remove(other);
    }
    program_begin(task->job);
    memset(entry->command, 0, sizeof entry->command);
    if (!read_once(open_file("/proc/%d/cmdline", entry->pid), (char *)entry->command, sizeof entry->command))
        strcpy((char *)entry->command, task->name);
}

static bool is_exiting(pid_t pid) {
    struct process_facts facts;
    return !read_stat(pid, pid, &facts) || facts.is_exiting;
}

/* The kernel also takes the events away from a program that changes its user, and tells that as an exit. */
static void note_end(struct traced_task *task, uint64_t time_ns) {
    struct traced_process *job = task->job;
    bool is_last = job->process.tasks == &task->task && !task->task.next;
    program_write_held(job);
    if (is_last && !is_exiting(job->process.pid)) {
        job->process.entry->remarks |= LOST_AT_EXEC;
    } else {
        if (!job->program.has_agent)
            task_record(task, (struct event){.kind = EVENT_EXIT, .object = is_last ? "process" : "thread"}, time_ns);
        job->process.entry->ended_ns = is_last ? time_ns - job->process.recorder->store.origin_ns : 0;
    }
    traced_task_remove(task);
}

/* Nobody knows whose records were dropped, so they count for the thread that came next. */
static void note_loss(struct event_reader *reader, struct stamp stamp, uint64_t count) {
    struct traced_task *task = task_with_tid(&reader->base.recorder, stamp.tid);
    reader->loss_ns = stamp.time_ns;
    if (reader->is_recording)
        writer_lose(task ? &task->writer : &(struct writer){.pool = reader->base.recorder.pool.header}, count,
                    ticks_at(reader, stamp.time_ns));
}

void records_take(void *context, const struct perf_event_header *record, struct stamp stamp, int processor) {
    struct event_reader *reader = context;
    const int32_t *ids = (const void *)(record + 1);
    const uint64_t *words = (const void *)(record + 1);
    if (record->type == PERF_RECORD_LOST) {
        note_loss(reader, stamp, words[1]);
        return;
    }
    bool is_exec = record->type == PERF_RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC;
    bool is_major = record->type == PERF_RECORD_SAMPLE && map_get(&reader->major_events, stamp.event);
    struct traced_task *task = record->type == PERF_RECORD_EXIT ? task_with_tid(&reader->base.recorder, stamp.tid)
                                                                : task_of(reader, stamp, is_exec);
    if (!task || !is_chosen_event(&task->chosen_events[processor][is_major], stamp.event))
        return;
    if (record->type == PERF_RECORD_SAMPLE) {
        note_fault(task, (const void *)record, is_major);
    } else if (record->type == PERF_RECORD_SWITCH && record->misc & PERF_RECORD_MISC_SWITCH_OUT) {
        note_leaving(reader, task, record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT, stamp.time_ns);
    } else if (record->type == PERF_RECORD_SWITCH) {
        note_return(reader, task, stamp.time_ns);
    } else if (record->type == PERF_RECORD_MMAP2) {
        program_map(task, (struct span){words[1], words[1] + words[2], words[5]}, words[3], ids[14] & PROT_EXEC,
                    (const char *)(words + 8), stamp.time_ns);
    } else if (record->type == PERF_RECORD_FORK) {
        note_birth(reader, task, (struct stamp){ids[0], ids[2], stamp.time_ns, 0});
    } else if (record->type == PERF_RECORD_EXIT) {
        note_end(task, stamp.time_ns);
    } else if (record->type == PERF_RECORD_COMM && (task = task_with_tid(&reader->base.recorder, ids[1]))) {
        task_rename(task, (const char *)(words + 1));
        if (is_exec)
            note_exec(task);
    }
}
