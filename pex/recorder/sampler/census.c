/* Finding the jobs' new threads and children. The kernel gives ids out in order, and tells the last in /proc/loadavg.
 */
#include "recorder/sampler/census.h"

#include <dirent.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "recorder/sampler/thread.h"

/* Past so many at once, the rest are left to the runner's slower rounds. */
enum { MOST_NEWCOMERS = 256 };

static int load_file = -1;
static pid_t last_id, own_tid, unborn_id;

static pid_t newest_id(void) {
    char text[128];
    read_text(load_file, text, sizeof text);
    return atoi(strrchr(text, ' ') ?: text);
}

void census_begin(void) {
    own_tid = syscall(SYS_gettid);
    load_file = open_file("/proc/loadavg");
    last_id = newest_id();
}

void census_end(void) {
    close_file(&load_file);
}

/* In a `pex.collect` block the runner's threads are among the job's. */
static bool is_worth_sampling(const struct process_facts *thread) {
    return !thread->is_zombie && strcmp(thread->name, "pex follower");
}

static void list_threads(struct job *job, bool are_new) {
    int descriptor = open_file("/proc/%d/task", job->pid);
    DIR *folder = descriptor < 0 ? NULL : fdopendir(descriptor);
    struct process_facts facts;
    for (const struct dirent *name; folder && (name = readdir(folder));) {
        pid_t tid = atoi(name->d_name);
        if (tid && tid != own_tid && !thread_with_tid(job, tid) && read_facts(tid, &facts) && is_worth_sampling(&facts))
            thread_add(job, tid, &facts, are_new);
    }
    if (folder)
        closedir(folder);
    job->has_strangers = false;
}

void census_of_threads(struct job *job) {
    struct process_facts facts;
    if (read_stat(job->pid, job->pid, &facts) && facts.born == job->entry->born)
        list_threads(job, false);
}

static void add_job(pid_t pid, const struct process_facts *facts, bool is_new) {
    struct job *job = job_add(pid, facts);
    if (job)
        list_threads(job, is_new);
}

void census_adopt(pid_t pid, uint64_t born, bool is_new) {
    struct process_facts facts;
    if (!job_with_pid(pid) && read_facts(pid, &facts) && facts.born == born && facts.leader == pid)
        add_job(pid, &facts, is_new);
}

static bool consider(pid_t id, bool is_new) {
    struct process_facts facts;
    if (!read_facts(id, &facts))
        return false;
    struct job *job = job_with_pid(facts.leader);
    if (job && !thread_with_tid(job, id) && is_worth_sampling(&facts))
        thread_add(job, id, &facts, is_new);
    else if (!job && !facts.is_zombie && facts.leader == id && job_with_pid(facts.parent))
        add_job(id, &facts, is_new);
    return true;
}

void census_of_newcomers(bool is_collecting) {
    enum { LONGEST_BIRTH_NS = 200 * MILLISECOND };
    static uint64_t given_up_ns;
    pid_t newest = newest_id();
    /* An id is given out a moment before its process shows. */
    if (unborn_id && (consider(unborn_id, is_collecting) || store_time() > given_up_ns))
        unborn_id = 0;
    if (newest < last_id || newest - last_id > MOST_NEWCOMERS)
        last_id = clamp(newest - MOST_NEWCOMERS, 0, newest);
    while (last_id < newest)
        if (!consider(++last_id, is_collecting)) {
            unborn_id = last_id;
            given_up_ns = store_time() + LONGEST_BIRTH_NS;
        }
}
