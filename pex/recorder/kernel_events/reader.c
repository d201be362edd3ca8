/* The kernel event reader: the recorder that writes a trace's faults, switches, forks, execs and exits. */
#include <errno.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "recorder/kernel_events/reader.h"

enum { MOST_LISTINGS = 4, LONGEST_BIRTH_NS = 20 * MILLISECOND, BETWEEN_CHORES_NS = 1000 * MILLISECOND };

static void give_up_on_agents(const struct ring_reader *base) {
    for (struct process *process = base->recorder.tasks.processes; process; process = process->next) {
        struct traced_process *job = (struct traced_process *)process;
        uint64_t deadline_ns = job->program.held->time_ns + 2 * BETWEEN_CHORES_NS;
        if (job->program.held_count &&
            (base->state == STOPPED || deadline_ns < base->recorder.store.header->settled_ns))
            program_write_held(job);
    }
}

/* Whoever changes the state waits until `settled_ns` has passed the change. Around a change too much is recorded, and
 * the build of the collection goes by the events' times. */
static void catch_up(struct ring_reader *base) {
    struct event_reader *reader = (struct event_reader *)base;
    struct store_header *header = base->recorder.store.header;
    bool was_collecting = base->state == COLLECTING;
    base->state = recorder_session_state(&base->recorder);
    uint64_t now = clock_ns(CLOCK_MONOTONIC);
    reader->is_recording = was_collecting || recorder_session_state(&base->recorder) == COLLECTING;
    bool is_whole = kernel_events_drain(reader, now);
    header->remarks = is_whole ? header->remarks & ~RING_FULL : header->remarks | RING_FULL;
    if (base->state == STOPPED || now > reader->chores_ns) {
        give_up_on_agents(base);
        kernel_events_sweep(&base->rings);
        reader->chores_ns = now + BETWEEN_CHORES_NS;
    }
    ring_reader_settle(base, now);
}

static int follow_thread(struct event_reader *reader, pid_t pid, pid_t tid, bool *was_needed) {
    struct traced_task *task = task_with_tid(&reader->base.recorder, tid);
    char name[TASK_NAME_SIZE];
    if (task && task->is_followed && task->job->process.pid == pid)
        return 0;
    read_thread_name(pid, tid, name);
    if (pid == getpid() && !strncmp(name, "pex ", 4)) /* In a `pex.collect` block we are among the job's threads. */
        return 0;
    int error = kernel_events_follow(reader, tid);
    if (error)
        return error == ESRCH ? 0 : error;
    *was_needed = true;
    reader->unsettled_until_ns = clock_ns(CLOCK_MONOTONIC) + LONGEST_BIRTH_NS;
    struct traced_process *job = process_with_pid(&reader->base.recorder, pid);
    if (!job && (job = traced_process_add(reader, pid, 0, clock_ns(CLOCK_MONOTONIC))))
        program_read(job);
    if (job)
        (task && task->job == job ? task : traced_task_add(job, tid, name))->is_followed = true;
    return 0;
}

/* Threads are born meanwhile, so they are listed again until none is new. */
static int follow(struct ring_reader *base, pid_t pid) {
    struct event_reader *reader = (struct event_reader *)base;
    if (!pid)
        return kernel_events_follow(reader, 0);
    int error = 0;
    bool has_grown = true;
    for (int listings = 0; has_grown && !error && listings < MOST_LISTINGS; listings++) {
        catch_up(base);
        has_grown = false;
        pid_t *tids = list_threads(pid, &error);
        for (const pid_t *tid = tids; *tid && !error; tid++)
            error = follow_thread(reader, pid, *tid, &has_grown);
        free(tids);
    }
    struct store *store = &base->recorder.store;
    struct job_entry refusal = {.pid = pid, .first_ns = store_time(store), .remarks = NOT_FOLLOWED, .error = error};
    if (error)
        store_add(store, JOB_TABLE, &refusal, sizeof refusal, FOR_COUNTS);
    return error;
}

static int open_reader(struct recorder *recorder, const struct recorder_config *config) {
    struct event_reader *reader = (struct event_reader *)recorder;
    ring_reader_init(&reader->base, catch_up, follow);
    snprintf(reader->session_memory, sizeof reader->session_memory, "%s/", config->session_memory);
    reader->agent_is_preloaded = config->agent_is_preloaded;
    return recorder->pool.header ? kernel_events_open(reader) : EINVAL;
}

/* The tasks' writers are left unfinished, so that the switches that they have pending stay in the trace. */
static void close_reader(struct recorder *recorder) {
    struct event_reader *reader = (struct event_reader *)recorder;
    rings_close(&reader->base.rings);
    map_clear(&reader->major_events, NULL);
    for (struct process *process = recorder->tasks.processes; process; process = process->next)
        program_clear(&((struct traced_process *)process)->program);
}

const struct recorder_type KERNEL_EVENT_READER_TYPE = {
    .thread_name = "pex events",
    .size = sizeof(struct event_reader),
    .open = open_reader,
    .run = ring_reader_run,
    .follow = ring_reader_follow,
    .close = close_reader,
};
