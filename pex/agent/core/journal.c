/* What a job tells the runner about itself and its children. */
#include "agent/core/journal.h"
#include "agent/core/own_stack.h"

#include <fcntl.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "agent/interposers/io/child_io.h"

struct message {
    struct journal_entry entry;
    char text[1024];
};

static struct file_io own_io;
struct file_io *job_io = &own_io;

void journal_count_io_in(struct file_io *counters) {
    job_io = counters ? counters : &own_io;
    *job_io = (struct file_io){0};
}

/* A program changes its title by writing over its first argument. This is where that lies, if that is known, and what
 * it was when the journal last had the command. */
static const char *title;
static char known_title[64];
static long inherited_peak_kb;

static bool title_has_changed(void) {
    return !title || strncmp(title, known_title, sizeof known_title - 1);
}

/* The calling thread may have a name of its own. */
static struct journal_entry about_self(enum journal_kind kind) {
    struct journal_entry entry = {.kind = kind,
                                  .pid = session.job_pid,
                                  .local_pid = session.pid,
                                  .parent = KERNEL(getppid),
                                  .born = session.born};
    char name[sizeof entry.name + 1];
    size_t length = KERNEL(gettid) == session.pid ? 0 : kernel_read_file("/proc/self/comm", name, sizeof name);
    if (length)
        memcpy(entry.name, name, length - 1);
    else
        KERNEL(prctl, PR_GET_NAME, entry.name);
    return entry;
}

static bool write_entry(long fd, void *argument) {
    struct journal_entry *entry = argument;
    entry->ticks = ticks();
    struct stat file = {0};
    /* The margin is for what other jobs append meanwhile. */
    bool is_allowed = kernel_allows_file_size(RLIM_INFINITY) ||
                      (KERNEL(fstat, fd, &file) == 0 && kernel_allows_file_size(file.st_size + 16 * PAGE));
    bool is_written = is_allowed && KERNEL(write, fd, entry, entry->size) == entry->size;
    if (!is_written)
        session_report(is_allowed ? TROUBLE_NO_SPACE : TROUBLE_FILE_LIMIT);
    return is_written;
}

static volatile int32_t *recent_exit(pid_t pid) {
    return &control.recent_exits[(unsigned)pid % RECENT_EXITS];
}

bool journal_has_exit(pid_t child) {
    return __atomic_load_n(recent_exit(child), __ATOMIC_RELAXED) == child;
}

static bool tells_of_gap(const struct journal_entry *entry) {
    if (entry->kind == JOB_NOTE)
        return entry->status == NOTE_LOST_CALLS || entry->status == NOTE_NO_HOOKS;
    return entry->kind == JOB_LAUNCHED && entry->status != SHARES_AGENT && entry->status != RUNS_NOTHING;
}

/* The file is opened each time: the program may close or reuse any descriptor. */
static bool append(struct journal_entry *entry, size_t text_size) {
    if (!session_is_open())
        return false;
    entry->size = sizeof *entry + text_size;
    entry->pid_namespace = session.pid_namespace;
    entry->uid = KERNEL(getuid);
    long result = session_with_file("journal", O_WRONLY | O_APPEND, write_entry, entry);
    bool is_written = result > 0;
    if (!is_written && tells_of_gap(entry))
        __atomic_add_fetch(&control.unrecorded_gaps, 1, __ATOMIC_RELAXED);
    if (entry->kind == JOB_EXITING && !is_written)
        __atomic_add_fetch(&control.unrecorded_exits, 1, __ATOMIC_RELAXED);
    else if (entry->kind == JOB_EXITING && entry->pid == entry->local_pid)
        __atomic_store_n(recent_exit(entry->pid), entry->pid, __ATOMIC_RELAXED);
    if (result < 0 && entry->kind != JOB_EXITING && entry->kind != JOB_REAPED) /* These only add to what is known. */
        session_report(TROUBLE_NO_ACCESS);
    return is_written;
}

static void add_usage(struct journal_entry *entry, const struct rusage *usage) {
    entry->cpu_ns = (usage->ru_utime.tv_sec + usage->ru_stime.tv_sec) * 1000000000 +
                    (usage->ru_utime.tv_usec + usage->ru_stime.tv_usec) * 1000;
    entry->faults = usage->ru_minflt + usage->ru_majflt;
    entry->disk_bytes = (usage->ru_inblock + usage->ru_oublock) * 512;
}

/* ru_maxrss starts at the size of whatever program the process ran before its exec. Once it has grown it is our own. */
static int64_t peak_memory_bytes(const struct rusage *usage) {
    bool is_own = usage->ru_maxrss > inherited_peak_kb;
    return 1024 * (is_own ? usage->ru_maxrss : kernel_read_number("/proc/self/status", "VmHWM:"));
}

/* In a program's first entry, the I/O so far is not the program's, and nor is the entry's own write. */
static void append_counted(struct journal_entry *entry, size_t text_size) {
    if (entry->kind == JOB_BEGAN || entry->kind == JOB_FORKED || entry->kind == JOB_LAUNCHED) {
        if (entry->kind != JOB_FORKED)
            entry->io = io_before_exec();
        entry->io.write_bytes += sizeof *entry + text_size;
        entry->io.async_io++;
    }
    append(entry, text_size);
}

/* Not inlined, so that an entry with no command takes one page of stack. */
static __attribute__((noinline)) void append_with_command(const struct journal_entry *entry) {
    struct message message = {.entry = *entry};
    if (title)
        strncpy(known_title, title, sizeof known_title - 1);
    append_counted(&message.entry, kernel_read_file("/proc/self/cmdline", message.text, sizeof message.text));
}

void journal_watch_title(const char *first_argument) {
    title = first_argument;
}

void journal_began(void) {
    struct rusage usage = {0};
    KERNEL(getrusage, RUSAGE_SELF, &usage);
    inherited_peak_kb = usage.ru_maxrss;
    struct journal_entry entry = about_self(JOB_BEGAN);
    append_with_command(&entry);
}

void journal_joined(int64_t own_ns) {
    struct journal_entry entry = about_self(JOB_JOINED);
    struct rusage usage = {0};
    entry.status = KERNEL(gettid);
    KERNEL(getrusage, RUSAGE_SELF, &usage);
    add_usage(&entry, &usage);
    entry.cpu_ns -= own_ns;
    append(&entry, 0);
}

void journal_own_thread(pid_t tid) {
    struct journal_entry entry = about_self(JOB_OWN_THREAD);
    entry.status = tid;
    append(&entry, 0);
}

void journal_waiting(enum journal_kind kind) {
    struct journal_entry entry = about_self(kind);
    struct rusage usage = {0};
    KERNEL(getrusage, RUSAGE_SELF, &usage);
    add_usage(&entry, &usage);
    append(&entry, 0);
}

void journal_forked(pid_t parent) {
    inherited_peak_kb = 0;
    struct journal_entry entry = about_self(JOB_FORKED);
    entry.parent = parent;
    if (title_has_changed())
        append_with_command(&entry);
    else
        append_counted(&entry, 0);
}

void journal_launched(pid_t pid, pid_t parent, int preload, const char *path, char *const arguments[]) {
    struct message message = {
        .entry = {.kind = JOB_LAUNCHED, .status = preload, .pid = pid, .local_pid = pid, .parent = parent}};
    const char *name = basename(path);
    memcpy(message.entry.name, name, strnlen(name, sizeof message.entry.name - 1));
    size_t used = 0;
    for (; arguments && *arguments && used < sizeof message.text; arguments++) {
        size_t length = strnlen(*arguments, sizeof message.text - used - 1);
        memcpy(message.text + used, *arguments, length);
        used += length + 1;
    }
    if (pid == KERNEL(getpid) && session_is_open())
        append_counted(&message.entry, used);
    else
        append(&message.entry, used);
}

void journal_leaving(enum journal_kind kind, int status) {
    struct journal_entry entry = about_self(kind);
    struct rusage usage = {0};
    KERNEL(getrusage, RUSAGE_SELF, &usage);
    add_usage(&entry, &usage);
    entry.status = status;
    entry.peak_memory_bytes = peak_memory_bytes(&usage);
    entry.io = *job_io;
    *job_io = (struct file_io){0};
    if (kind == JOB_EXITING && title_has_changed())
        append_with_command(&entry);
    else
        append(&entry, 0);
}

static volatile struct reaper *own_reaper(bool is_needed) {
    for (size_t at = 0; at < control.reaper_count && at < MOST_REAPERS; at++)
        if (control.reapers[at].pid == (uint64_t)session.job_pid && control.reapers[at].born == session.born)
            return &control.reapers[at];
    uint64_t at = is_needed ? __atomic_fetch_add(&control.reaper_count, 1, __ATOMIC_RELAXED) : MOST_REAPERS;
    return at < MOST_REAPERS ? &control.reapers[at] : NULL;
}

/* What the kernel tells our own parent of us takes in our children, so their usage must be known even with no journal.
 */
static void append_reaped(void *entry) {
    bool is_written = append(entry, 0);
    volatile struct reaper *reaper = session_is_open() ? own_reaper(!is_written) : NULL;
    struct rusage usage = {0};
    if (reaper && KERNEL(getpid) == session.pid && KERNEL(getrusage, RUSAGE_CHILDREN, &usage) == 0) {
        struct journal_entry all = {0};
        add_usage(&all, &usage);
        *reaper = (struct reaper){session.job_pid, session.born, all.cpu_ns, all.faults, all.disk_bytes};
    }
}

void journal_reaped(pid_t pid, pid_t parent, int status, const struct rusage *usage, const struct file_io *io) {
    struct journal_entry entry = {.kind = JOB_REAPED, .pid = pid, .local_pid = pid, .parent = parent, .status = status};
    add_usage(&entry, usage);
    entry.io = *io;
    struct rusage own = {0};
    if (WIFSIGNALED(status)) /* A child's figure starts at its parent's size. */
        KERNEL(getrusage, RUSAGE_SELF, &own);
    entry.peak_memory_bytes = usage->ru_maxrss > own.ru_maxrss ? 1024 * usage->ru_maxrss : 0;
    __atomic_compare_exchange_n(recent_exit(pid), &pid, 0, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
    own_stack_run(append_reaped, &entry);
}

void journal_note_as(enum note_kind kind, const char *sentence) {
    struct message message = {.entry = about_self(JOB_NOTE)};
    size_t length = strnlen(sentence, sizeof message.text);
    memcpy(message.text, sentence, length);
    message.entry.status = kind;
    append(&message.entry, length);
}

void journal_note(const char *sentence) {
    journal_note_as(NOTE_REMARK, sentence);
}

void journal_lost_calls(const char *sentence) {
    journal_note_as(NOTE_LOST_CALLS, sentence);
}
