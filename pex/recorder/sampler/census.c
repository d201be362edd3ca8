/* Finding the jobs' new threads and children. The kernel gives ids out in order, and tells the last in /proc/loadavg.
 */
#include <sys/syscall.h>
#include <unistd.h>

#include "recorder/sampler/thread.h"

/* Past so many at once, the rest are left to the runner's slower rounds. */
enum { MOST_NEWCOMERS = 256 };

static pid_t newest_id(const struct census *census) {
    char text[128];
    read_text(census->load_file, text, sizeof text);
    return atoi(strrchr(text, ' ') ?: text);
}

void census_begin(struct census *census) {
    census->own_tid = syscall(SYS_gettid);
    census->load_file = open_file("/proc/loadavg");
    census->last_id = newest_id(census);
}

static bool has_thread(const struct job *job, pid_t tid) {
    const struct task *task = task_with_tid(job->process.recorder, tid);
    return task && task->process == &job->process;
}

/* In a `pex.collect` block the runner's threads are among the job's. */
static bool is_worth_sampling(const struct process_facts *thread) {
    return !thread->is_zombie && strcmp(thread->name, "pex events") && strcmp(thread->name, "pex sampler");
}

static void add_threads(struct job *job, bool are_new) {
    struct process_facts facts;
    pid_t *tids = list_threads(job->process.pid, NULL);
    for (const pid_t *tid = tids; *tid; tid++)
        if (*tid != job->sampler->census.own_tid && !has_thread(job, *tid) && read_facts(*tid, &facts) &&
            is_worth_sampling(&facts))
            thread_add(job, *tid, &facts, are_new);
    free(tids);
    job->thread_list_stale = false;
}

void census_of_threads(struct job *job) {
    struct process_facts facts;
    if (read_stat(job->process.pid, job->process.pid, &facts) && facts.born == job->process.entry->born)
        add_threads(job, false);
}

static void add_job(struct sampler *sampler, pid_t pid, const struct process_facts *facts, bool is_new) {
    struct job *job = job_add(sampler, pid, facts);
    if (job)
        add_threads(job, is_new);
}

void census_adopt(struct sampler *sampler, pid_t pid, uint64_t born, bool is_new) {
    struct process_facts facts;
    if (!process_with_pid(&sampler->recorder, pid) && read_facts(pid, &facts) && facts.born == born &&
        facts.leader == pid)
        add_job(sampler, pid, &facts, is_new);
}

/* Returns false if no thread has the id. */
static bool consider(struct sampler *sampler, pid_t id, bool is_new) {
    struct process_facts facts;
    if (!read_facts(id, &facts))
        return false;
    struct job *job = process_with_pid(&sampler->recorder, facts.leader);
    if (job && !has_thread(job, id) && is_worth_sampling(&facts))
        thread_add(job, id, &facts, is_new);
    else if (!job && !facts.is_zombie && facts.leader == id && process_with_pid(&sampler->recorder, facts.parent))
        add_job(sampler, id, &facts, is_new);
    return true;
}

void census_of_newcomers(struct sampler *sampler, bool is_collecting) {
    enum { LONGEST_BIRTH_NS = 200 * MILLISECOND };
    struct census *census = &sampler->census;
    const struct store *store = &sampler->recorder.store;
    pid_t newest = newest_id(census);
    /* An id is given out shortly before its process shows. */
    if (census->unborn_id &&
        (consider(sampler, census->unborn_id, is_collecting) || store_time(store) > census->given_up_ns))
        census->unborn_id = 0;
    if (newest < census->last_id || newest - census->last_id > MOST_NEWCOMERS)
        census->last_id = clamp(newest - MOST_NEWCOMERS, 0, newest);
    while (census->last_id < newest)
        if (!consider(sampler, ++census->last_id, is_collecting)) {
            census->unborn_id = census->last_id;
            census->given_up_ns = store_time(store) + LONGEST_BIRTH_NS;
        }
}
