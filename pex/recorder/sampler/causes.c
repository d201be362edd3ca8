/* The cause of a sleep is that of its system call, or of the descriptors or the futex that the call was given. */
#include "recorder/sampler/causes.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "agent/waits/rules.h"
#include "recorder/sampler/thread.h"

/* Of the descriptors that a call watches, no more than so many are examined. */
enum { MOST_WATCHED = 16 };

/* What a descriptor leads to, and the inode of a pipe or a socket. */
struct target_file {
    enum cause cause;
    bool is_anonymous;
    uint64_t inode;
    char path[48];
};

static struct target_file file_of(const struct thread *thread, int descriptor) {
    struct target_file file = {.cause = CAUSE_OTHER};
    char name[32] = "";
    struct statx status;
    snprintf(file.path, sizeof file.path, "/proc/%d/fd/%d", thread->task.tid, descriptor);
    if (readlink(file.path, name, sizeof name - 1) < 0)
        return file;
    if (sscanf(name, "socket:[%lu", &file.inode) == 1)
        file.cause = CAUSE_NETWORK;
    else if (sscanf(name, "pipe:[%lu", &file.inode) == 1)
        file.cause = CAUSE_PIPE;
    else if ((file.is_anonymous = *name != '/'))
        file.cause = strstr(name, "eventfd")   ? CAUSE_PIPE
                     : strstr(name, "pidfd")   ? CAUSE_CHILD
                     : strstr(name, "timerfd") ? CAUSE_SLEEP
                                               : CAUSE_OTHER;
    /* The file's server may be what the thread is waiting for, so it is not asked. */
    else if (!statx(AT_FDCWD, file.path, AT_STATX_DONT_SYNC, STATX_TYPE, &status) && !S_ISCHR(status.stx_mode))
        file.cause = S_ISFIFO(status.stx_mode) ? CAUSE_PIPE : CAUSE_DISK;
    return file;
}

/* Whether the file is only how other threads and signals wake this one: an eventfd, or a pipe or a socket pair whose
 * other end is the next descriptor. The ends of a pair are made one after the other, and so are their inodes. */
static bool is_for_wake_ups(const struct thread *thread, struct watched *watched, int descriptor,
                            const struct target_file *file) {
    if (!file->inode)
        return file->is_anonymous && (file->cause == CAUSE_PIPE || file->cause == CAUSE_OTHER);
    if (file->cause == CAUSE_PIPE)
        return file_of(thread, descriptor + 1).inode == file->inode;
    char protocol[32] = "";
    if (!watched->is_loop || getxattr(file->path, "system.sockprotoname", protocol, sizeof protocol - 1) < 0 ||
        !strstr(protocol, "UNIX") || file_of(thread, descriptor + 1).inode != file->inode + 1)
        return false;
    watched->is_loop = false;
    return true;
}

/* False if further descriptors would make no difference, or are too many. */
static bool watch(const struct thread *thread, struct watched *watched, int descriptor) {
    if (descriptor >= 0) {
        struct target_file file = file_of(thread, descriptor);
        if (is_for_wake_ups(thread, watched, descriptor, &file))
            watched->has_wake_ups = true;
        else
            watched->causes |= 1 << file.cause;
    }
    return ++watched->count < MOST_WATCHED && !(watched->causes & 1 << CAUSE_NETWORK);
}

/* A call that waits only for its time to run out, or to be woken before that, sleeps. */
static enum cause of_watched(struct watched watched, bool has_timeout) {
    static const enum cause RANKED[] = {CAUSE_NETWORK, CAUSE_PIPE, CAUSE_CHILD, CAUSE_SLEEP, CAUSE_DISK, CAUSE_OTHER};
    for (size_t at = 0; at < COUNT_OF(RANKED); at++)
        if (watched.causes & 1 << RANKED[at])
            return RANKED[at];
    return watched.has_wake_ups && !has_timeout ? CAUSE_PIPE : CAUSE_SLEEP;
}

static struct watched watched_by_poll(const struct thread *thread, uint64_t address, uint32_t count) {
    struct watched watched = {0};
    struct pollfd file;
    memory_look_at(thread->job->memory);
    memory_expect(address, MOST_WATCHED * sizeof file);
    for (; count--; address += sizeof file)
        if (!memory_read(address, &file, sizeof file) || !watch(thread, &watched, file.fd))
            break;
    return watched;
}

static struct watched watched_by_select(const struct thread *thread, uint32_t count, uint64_t readable,
                                        uint64_t writable) {
    enum { BITS = 64, MOST_DESCRIPTORS = 1 << 16 };
    struct watched watched = {0};
    memory_look_at(thread->job->memory);
    for (uint32_t first = 0; first < count && first < MOST_DESCRIPTORS; first += BITS) {
        uint64_t bits =
            (readable ? memory_word(readable + first / 8) : 0) | (writable ? memory_word(writable + first / 8) : 0);
        for (; bits; bits &= bits - 1)
            if (first + __builtin_ctzll(bits) >= count || !watch(thread, &watched, first + __builtin_ctzll(bits)))
                return watched;
    }
    return watched;
}

/* The answer is kept for a hundred times as long as it took. */
static struct watched watched_by_epoll(struct thread *thread, int descriptor) {
    enum { KEPT_FOR = 100 };
    uint64_t began_ns = store_time(thread->store);
    if (descriptor == thread->epoll.descriptor && began_ns < thread->epoll.until_ns)
        return thread->epoll.watched;
    struct watched watched = {.is_loop = true};
    char text[2048];
    read_once(open_file("/proc/%d/fdinfo/%d", thread->task.tid, descriptor), text, sizeof text);
    for (const char *line = text; (line = strstr(line, "\ntfd:")) && watch(thread, &watched, atoi(line += 5));)
        continue;
    uint64_t until_ns = began_ns + KEPT_FOR * (store_time(thread->store) - began_ns);
    return (thread->epoll = (struct epoll_cache){descriptor, watched, until_ns}).watched;
}

static enum cause of_futex(const struct job *job, uint64_t address) {
    for (size_t at = 0; runtime_readers[at]; at++)
        if (job->engines[at] && runtime_readers[at]->is_engine_lock(job->engines[at], address))
            return CAUSE_GIL;
    return CAUSE_LOCK;
}

/* For a call that may not be read, or tells nothing: `wchan` names where in the kernel the thread is. */
static enum cause of_kernel_function(const struct thread *thread) {
    static const struct {
        const char *part;
        enum cause cause;
    } PARTS[] = {{"futex", CAUSE_LOCK},    {"nanosleep", CAUSE_SLEEP}, {"do_wait", CAUSE_CHILD},
                 {"pipe", CAUSE_PIPE},     {"partner", CAUSE_PIPE},    {"unix_", CAUSE_NETWORK},
                 {"_csk_", CAUSE_NETWORK}, {"sk_wait", CAUSE_NETWORK}};
    char name[80];
    read_once(open_file("/proc/%d/task/%d/wchan", thread->job->process.pid, thread->task.tid), name, sizeof name);
    for (size_t at = 0; at < COUNT_OF(PARTS); at++)
        if (strstr(name, PARTS[at].part))
            return PARTS[at].cause;
    struct process_facts facts;
    bool is_on_disk = read_stat(thread->job->process.pid, thread->task.tid, &facts) && facts.is_uninterruptible;
    return is_on_disk ? CAUSE_DISK : CAUSE_OTHER;
}

enum cause cause_of_sleep(struct thread *thread, const struct sleeping_call *call) {
    const long *arguments = call->arguments;
    enum wait_rule rule = call->is_known ? rule_of_system_call(call->number) : NEVER_WAITS;
    switch (rule = rule == BY_RESTART ? rule_of_restart(arguments) : rule) {
    case BY_DESCRIPTOR:
        return file_of(thread, arguments[0]).cause;
    case BY_FUTEX:
        return of_futex(thread->job, arguments[0]);
    case BY_POLL:
    case BY_PPOLL:
        return of_watched(watched_by_poll(thread, arguments[0], arguments[1]),
                          rule == BY_PPOLL ? arguments[2] != 0 : (int)arguments[2] >= 0);
    case BY_SELECT:
    case BY_PSELECT:
        return of_watched(watched_by_select(thread, arguments[0], arguments[1], arguments[2]), arguments[4]);
    case BY_EPOLL:
    case BY_EPOLL2:
        return of_watched(watched_by_epoll(thread, arguments[0]),
                          rule == BY_EPOLL2 ? arguments[3] != 0 : (int)arguments[3] >= 0);
    default:
        return (int)rule < CAUSES ? (enum cause)rule : of_kernel_function(thread);
    }
}
