/* The thread of the runner that writes a trace's events from the kernel. It is built into a library of its own, so that
 * it has its own store, and never waits for the sampler. Its functions return 0, or the error's number. */
#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "recorder/core/store.h"
#include "recorder/kernel_events/records.h"
#include "recorder/kernel_events/tasks.h"
#include "recorder/perf/reader.h"

enum { MOST_LISTINGS = 4, LONGEST_BIRTH_NS = 20 * MILLISECOND, BETWEEN_CHORES_NS = 1000 * MILLISECOND };

static void give_up_on_agent(struct process *process) {
    const struct program *program = &process->program;
    if (program->held_count &&
        (reader_state == STOPPED || program->held->time_ns + 2 * BETWEEN_CHORES_NS < store->settled_ns))
        program_write_held(process);
}

/* Whoever changes the state waits until `settled_ns` has passed the change. Around one it records too much, and harvest
 * goes by the events' times. */
static void catch_up(void) {
    static uint64_t chores_ns;
    bool was_collecting = reader_state == COLLECTING;
    reader_state = __atomic_load_n(&store->state, __ATOMIC_ACQUIRE);
    uint64_t now = clock_ns(CLOCK_MONOTONIC);
    is_recording = was_collecting || __atomic_load_n(&store->state, __ATOMIC_ACQUIRE) == COLLECTING;
    store->remarks = events_drain(now, records_take) ? store->remarks & ~RING_FULL : store->remarks | RING_FULL;
    if (reader_state == STOPPED || now > chores_ns) {
        processes_visit(give_up_on_agent);
        events_sweep();
        chores_ns = now + BETWEEN_CHORES_NS;
    }
    reader_settle(now);
}

static int follow_thread(pid_t pid, pid_t tid, bool *was_needed) {
    struct task *task = task_with_tid(tid);
    char name[32];
    if (task && task->is_followed && task->process->entry->pid == pid)
        return 0;
    size_t length = read_once(open_file("/proc/%d/task/%d/comm", pid, tid), name, sizeof name);
    name[length - !!length] = 0;
    if (pid == getpid() && !strncmp(name, "pex ", 4)) /* In a `pex.collect` block we are among the job's threads. */
        return 0;
    int error = events_follow(tid);
    if (error)
        return error == ESRCH ? 0 : error;
    *was_needed = true;
    unsettled_until_ns = clock_ns(CLOCK_MONOTONIC) + LONGEST_BIRTH_NS;
    struct process *process = process_with_pid(pid);
    if (!process && (process = process_add(pid, 0, clock_ns(CLOCK_MONOTONIC))))
        program_read(process);
    if (process)
        (task && task->process == process ? task : task_add(process, tid, name))->is_followed = true;
    return 0;
}

/* Threads are born meanwhile, so it lists them again until none is new. */
static int follow_job(pid_t pid) {
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/task", pid);
    int error = 0;
    bool has_grown = true;
    for (int listings = 0; has_grown && !error && listings < MOST_LISTINGS; listings++) {
        catch_up();
        has_grown = false;
        DIR *folder = opendir(path);
        if (!folder)
            return errno == ENOENT ? 0 : errno;
        for (const struct dirent *file; !error && (file = readdir(folder));)
            error = atoi(file->d_name) ? follow_thread(pid, atoi(file->d_name), &has_grown) : 0;
        closedir(folder);
    }
    return error;
}

static void forget(void) {
    tasks_forget();
    pool_close();
    store_close();
}

/* `memory` and `is_preloaded` are as in programs.h, and `cycles_per_ns` as in pool.h. */
EXPORTED int pex_kernel_reader_start(const char *path, const char *pool_path, double cycles_per_ns, const char *memory,
                                     bool is_preloaded) {
    int error = store ? EBUSY : store_open(path);
    if (error)
        return error;
    programs_configure(memory, is_preloaded);
    awaits_launch = false;
    error = pool_open(pool_path, cycles_per_ns) ?: events_open(pool->wanted);
    error = error ?: reader_start("pex follower", catch_up, events_close);
    if (error) {
        events_close();
        forget();
    }
    return error;
}

/* With 0, the next program that the calling thread spawns. */
EXPORTED int pex_kernel_reader_follow(pid_t pid) {
    bool is_running = reader_lock();
    awaits_launch |= !pid;
    int error = !is_running ? 0 : pid ? follow_job(pid) : events_follow(0);
    struct job_entry refusal = {.pid = pid, .first_ns = store_time(), .remarks = NOT_FOLLOWED, .error = error};
    if (error && pid)
        store_add(JOB_TABLE, &refusal, sizeof refusal, FOR_COUNTS);
    reader_unlock();
    return error;
}

EXPORTED void pex_kernel_reader_end(void) {
    reader_end();
    forget();
}
