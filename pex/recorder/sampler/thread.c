/* A thread's files in /proc. */
#include "recorder/sampler/thread.h"

#include <stdio.h>
#include <unistd.h>

static int64_t clock_tick_ns(void) {
    return 1000 * MILLISECOND / sysconf(_SC_CLK_TCK);
}

void threads_prepare(struct sampler *sampler) {
    enum { LAG_NS = 12 * MILLISECOND }; /* One of the kernel's ticks at the slowest rate, and a margin. */
    char text[80];
    read_once(open_file("/proc/self/schedstat"), text, sizeof text);
    sampler->has_schedstat = strpbrk(text, "123456789");
    sampler->schedule_lag_ns =
        LAG_NS + (sampler->has_schedstat ? 0 : 2 * clock_tick_ns()); /* Both times in stat are rounded down. */
}

void thread_add(struct job *job, pid_t tid, const struct process_facts *facts, bool is_new) {
    struct thread *thread = task_add(&job->process, sizeof *thread, tid, true);
    if (!thread)
        return;
    memcpy(thread->task.entry->name, facts->name, sizeof facts->name);
    *thread = (struct thread){.task = thread->task,
                              .job = job,
                              .store = job->store,
                              .own_tid = facts->own_id,
                              .schedule_file = -1,
                              .state_file = -1,
                              .is_new = is_new,
                              .has_schedule = is_new,
                              .running_node = NO_NODE,
                              .events = NO_EVENTS(job->sampler)};
    job->is_dormant = false;
}

void thread_let_go(struct thread *thread) {
    visits_end(thread);
    close_file(&thread->schedule_file);
    close_file(&thread->state_file);
    events_close(&thread->events);
}

/* Such a thread has no stack, and still has the name of the one that started it. It may well be the agent's. */
static bool has_never_run(const struct thread *thread) {
    return thread->job->sampler->has_schedstat && thread->has_schedule && !thread->schedule.turns &&
           !thread->task.entry->cpu_ns;
}

void thread_note_first_turn(struct thread *thread, const struct schedule *now) {
    char name[sizeof thread->task.entry->name] = "";
    if (now->turns && has_never_run(thread) && !thread->is_named_by_runtime &&
        read_thread_name(thread->job->process.pid, thread->task.tid, name))
        memcpy(thread->task.entry->name, name, sizeof name);
}

void thread_remove(struct thread *thread) {
    if (has_never_run(thread))
        thread->task.entry->intervals = 0;
    thread_let_go(thread);
    awaits_end(thread);
    writer_finish(&thread->writer);
    task_remove(&thread->task);
}

void thread_count_busy(struct thread *thread, int32_t node, uint32_t intervals, uint64_t time_ns) {
    tree_count(&thread->task, node, false, intervals, time_ns);
    struct pool *pool = &thread->job->sampler->recorder.pool;
    if (!pool->header || !intervals)
        return;
    if (!thread->writer.pool)
        thread->writer = pool_writer(&thread->job->process, FROM_SAMPLER, thread->task.tid, "");
    uint64_t time = pool_ticks(pool, thread->store->origin_ns + time_ns);
    if (node == NO_NODE)
        writer_lose(&thread->writer, 1, time);
    else
        writer_add(&thread->writer, &(struct event){.kind = EVENT_SAMPLE, .value = KNOWN(intervals)},
                   (struct stack_cells){.cell = node}, time);
}

int32_t thread_cause_node(const struct thread *thread, int32_t node, enum cause cause) {
    int32_t leaf = tree_leaf(&thread->task, node, (struct step){WAIT_CODE, {.cause = cause}});
    return leaf == NO_NODE ? node : leaf;
}

static size_t read_own(const struct thread *thread, int *file, const char *name, char *text, size_t size) {
    if (*file >= 0)
        return read_text(*file, text, size);
    *file = open_file("/proc/%d/task/%d/%s", thread->job->process.pid, thread->task.tid, name);
    size_t length = read_text(*file, text, size);
    keep_file(thread->store, file);
    return length;
}

/* The stat file has no time on the run queue. That is the time for which the thread was found runnable, less its CPU
 * time. As in schedstat, it grows only when the thread has run. */
static bool schedule_from_stat(struct thread *thread, struct schedule *now) {
    const struct schedule *before = &thread->schedule;
    char text[1024], state = 0;
    uint64_t user = 0, system = 0;
    read_own(thread, &thread->schedule_file, "stat", text, sizeof text);
    const char *rest = strrchr(text, ')') ?: "";
    bool is_there = sscanf(rest, ") %c %*d %*d %*d %*d %*d %*u %*u %*u %*u %*u %lu %lu", &state, &user, &system) == 3;
    *now = (struct schedule){.cpu_ns = (user + system) * clock_tick_ns(), .read_ns = store_time(thread->store)};
    now->queued_ns = before->queued_ns;
    if (!thread->has_schedule || !before->read_ns)
        now->runnable_ns = now->cpu_ns + now->queued_ns;
    else
        now->runnable_ns = before->runnable_ns + (state == 'R' ? now->read_ns - before->read_ns : 0);
    if (now->cpu_ns > before->cpu_ns)
        now->queued_ns = clamp(now->runnable_ns - now->cpu_ns - clock_tick_ns() / 2, before->queued_ns, INT64_MAX);
    return is_there;
}

bool thread_schedule(struct thread *thread, struct schedule *schedule) {
    if (!thread->job->sampler->has_schedstat)
        return schedule_from_stat(thread, schedule);
    char text[80], *at = text;
    *schedule = (struct schedule){0};
    bool is_there = read_own(thread, &thread->schedule_file, "schedstat", text, sizeof text);
    schedule->cpu_ns = strtoull(at, &at, 10);
    schedule->queued_ns = strtoull(at, &at, 10);
    schedule->turns = strtoull(at, &at, 10);
    return is_there;
}

/* A thread of a 32-bit program, whose stack lies low, has other numbers for its calls. */
static struct sleeping_call call_in(char *text, const struct snapshot *snapshot) {
    struct sleeping_call call = {snapshot->in_system_call, strtoul(text, &text, 10), {0}};
    call.is_known &= (snapshot->registers.values[DWARF_SP] | snapshot->registers.values[DWARF_PC]) > UINT32_MAX;
    for (size_t at = 0; at < COUNT_OF(call.arguments); at++)
        call.arguments[at] = strtoull(text, &text, 16);
    return call;
}

enum thread_state thread_state(struct thread *thread, struct snapshot *snapshot, struct sleeping_call *call) {
    char text[256];
    *snapshot = (struct snapshot){0};
    *call = (struct sleeping_call){0};
    if (thread->job->memory >= 0 && read_own(thread, &thread->state_file, "syscall", text, sizeof text)) {
        /* "running"; or the call's number (-1 in a page fault or a stop), its arguments, and the two registers. */
        char *last = strrchr(text, ' ');
        if (!last)
            return RUNNING;
        *last = 0;
        snapshot->registers.values[DWARF_PC] = strtoull(last + 1, NULL, 16);
        snapshot->registers.values[DWARF_SP] = strtoull(strrchr(text, ' ') ?: text, NULL, 16);
        snapshot->registers.known = 1 << DWARF_PC | 1 << DWARF_SP;
        snapshot->is_asleep = true;
        snapshot->in_system_call = *text != '-';
        *call = call_in(text, snapshot);
        if (snapshot->registers.values[DWARF_PC])
            return ASLEEP;
        snapshot->registers.known = 0;
    }
    struct process_facts facts;
    if (!read_stat(thread->job->process.pid, thread->task.tid, &facts) || facts.is_zombie)
        return ENDED;
    return facts.is_running ? RUNNING : ASLEEP;
}

void thread_review_name(struct thread *thread) {
    enum { GAP_NS = 200 * MILLISECOND };
    void *const *engines = thread->job->engines;
    size_t at = 0;
    while (runtime_readers[at] && !(engines[at] && thread->runtimes[at].has_name))
        at++;
    const struct runtime_reader *namer = runtime_readers[at];
    uint64_t now = store_time(thread->store);
    if (now < thread->name_ns && (!namer || thread->is_named_by_runtime))
        return;
    thread->name_ns = now + clamp(thread->task.entry->intervals * thread->store->interval_ns, 0, GAP_NS);
    char name[sizeof thread->task.entry->name] = "";
    if (namer && namer->read_thread_name(engines[at], &thread->runtimes[at], name, sizeof name)) {
        thread->is_named_by_runtime = true;
    } else if (thread->is_named_by_runtime || !read_thread_name(thread->job->process.pid, thread->task.tid, name)) {
        return;
    }
    memcpy(thread->task.entry->name, name, sizeof name);
}
