/* The kinds of the job's descriptors, and which epoll instance watches each. */
#include "agent/waits/descriptors.h"

#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "agent/core/kernel.h"
#include "agent/core/own_stack.h"
#include "agent/core/session.h"
#include "agent/core/text.h"
#include "agent/waits/waits.h"

/* Of several that are watched, the latest in this order gives the cause. */
enum kind {
    UNKNOWN,
    ANONYMOUS,
    SOCKET_PAIR,
    OWN_PIPE, /* The job holds both ends, or it is an eventfd. */
    LAST_FOR_WAKE_UPS = OWN_PIPE,
    DEVICE,
    STORED_FILE,
    TIMER,
    SOCKET_PAIRS, /* An event loop has only one of its own. */
    PROCESS,
    PIPE,
    SOCKET,
};

static const uint8_t CAUSE_OF_KIND[] = {
    [UNKNOWN] = CAUSE_OTHER, [ANONYMOUS] = CAUSE_OTHER,  [SOCKET_PAIR] = CAUSE_NETWORK, [OWN_PIPE] = CAUSE_PIPE,
    [DEVICE] = CAUSE_OTHER,  [STORED_FILE] = CAUSE_DISK, [TIMER] = CAUSE_SLEEP,         [SOCKET_PAIRS] = CAUSE_NETWORK,
    [PROCESS] = CAUSE_CHILD, [PIPE] = CAUSE_PIPE,        [SOCKET] = CAUSE_NETWORK,
};

/* Higher descriptors are not remembered. */
enum { MOST_DESCRIPTORS = UINT16_MAX };

static LARGE struct descriptor {
    uint8_t kind;
    bool was_listed;  /* For an epoll instance: the kernel has been asked what it watches. */
    uint16_t watcher; /* The epoll instance, plus 1. */
} descriptors[MOST_DESCRIPTORS];
static unsigned used; /* The later entries are zeros. */

static struct descriptor *entry_of(unsigned descriptor) {
    unsigned seen = used;
    while (descriptor >= seen &&
           !__atomic_compare_exchange_n(&used, &seen, descriptor + 1, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        continue;
    return &descriptors[descriptor];
}

void descriptors_reset(void) {
    memset(descriptors, 0, used * sizeof *descriptors);
    used = 0;
}

void descriptors_forget(unsigned first, unsigned last) {
    if (first - 1 < used && descriptors[first - 1].kind == OWN_PIPE)
        descriptors[first - 1].kind = UNKNOWN;
    for (unsigned at = first; at <= last && at < used; at++) {
        descriptors[at].kind = UNKNOWN;
        /* The child of a vfork has this memory, but descriptors of its own. */
        if (descriptors[at].watcher && KERNEL(getpid) == session.pid)
            descriptors[at].watcher = 0;
    }
}

void descriptors_watch(int epoll, unsigned descriptor, bool is_watched) {
    if (descriptor < MOST_DESCRIPTORS && (is_watched || descriptors[descriptor].watcher == epoll + 1))
        entry_of(descriptor)->watcher = is_watched ? epoll + 1 : 0;
}

static bool begins_with(const char *text, const char *start) {
    while (*start && *start == *text++)
        start++;
    return !*start;
}

static __attribute__((noinline)) enum kind kind_of_anonymous(unsigned descriptor) {
    char path[32], target[24] = "";
    append_number(append_text(path, "/proc/self/fd/"), descriptor, 10);
    kernel_readlink(path, target, sizeof target - 1);
    return begins_with(target, "anon_inode:[eventfd")   ? OWN_PIPE
           : begins_with(target, "anon_inode:[timerfd") ? TIMER
           : begins_with(target, "anon_inode:[pidfd")   ? PROCESS
                                                        : ANONYMOUS;
}

static bool has_no_name(long call, unsigned descriptor) {
    struct sockaddr address;
    socklen_t size = sizeof address;
    return kernel_call(call, descriptor, (long)&address, (long)&size, 0, 0, 0) == 0 && size == sizeof(sa_family_t);
}

static enum kind ask_kernel(unsigned descriptor) {
    struct stat file = {0};
    if (KERNEL(fstat, descriptor, &file) < 0)
        return UNKNOWN;
    ino_t inode = file.st_ino;
    switch (file.st_mode & S_IFMT) {
    case S_IFSOCK:
        return !socket_names_are_forbidden && has_no_name(SYS_getsockname, descriptor) &&
                       has_no_name(SYS_getpeername, descriptor)
                   ? SOCKET_PAIR
                   : SOCKET;
    case S_IFIFO:
        return KERNEL(fstat, descriptor + 1, &file) == 0 && S_ISFIFO(file.st_mode) && file.st_ino == inode ? OWN_PIPE
                                                                                                           : PIPE;
    case S_IFCHR:
        return DEVICE;
    case 0:
        return kind_of_anonymous(descriptor);
    default:
        return STORED_FILE;
    }
}

static enum kind kind_of(unsigned descriptor, bool fresh) {
    if (descriptor >= MOST_DESCRIPTORS)
        return (int)descriptor < 0 ? UNKNOWN : ask_kernel(descriptor);
    enum kind kind = descriptors[descriptor].kind;
    if ((fresh || !kind) && (kind = ask_kernel(descriptor)))
        entry_of(descriptor)->kind = kind;
    return kind;
}

/* The finer kinds would take more system calls, and have the same cause. */
static bool is_still(enum kind kind, unsigned descriptor) {
    struct stat file = {0};
    KERNEL(fstat, descriptor, &file);
    return CAUSE_OF_KIND[kind] == (S_ISSOCK(file.st_mode)   ? CAUSE_NETWORK
                                   : S_ISFIFO(file.st_mode) ? CAUSE_PIPE
                                                            : CAUSES);
}

enum cause descriptor_cause(unsigned descriptor, bool fresh) {
    enum kind kind = kind_of(descriptor, false);
    return CAUSE_OF_KIND[fresh && !is_still(kind, descriptor) ? kind_of(descriptor, true) : kind];
}

bool watched_add(struct watched *watched, unsigned descriptor) {
    enum kind kind = kind_of(descriptor, false);
    if (kind == SOCKET_PAIR && watched->has_pair)
        kind = SOCKET_PAIRS;
    watched->has_pair |= kind == SOCKET_PAIR;
    watched->kind = kind > watched->kind ? kind : watched->kind;
    return watched->kind != SOCKET;
}

static bool take_watched(char *line, void *epoll) {
    const char *number = line + sizeof "tfd:" - 1;
    if (begins_with(line, "tfd:"))
        descriptors_watch((uintptr_t)epoll, take_number(&number), true);
    return false;
}

static void list_watched(void *epoll) {
    char path[40], text[1024];
    append_number(append_text(path, "/proc/self/fdinfo/"), (uintptr_t)epoll, 10);
    kernel_read_lines(path, text, sizeof text, take_watched, epoll);
}

/* An instance may be older than the markers, so the kernel's list is read once for each number. */
struct watched watched_by_epoll(unsigned epoll) {
    static unsigned latest_socket;
    struct watched watched = {0};
    if (epoll >= MOST_DESCRIPTORS)
        return (struct watched){.kind = SOCKET};
    if (!descriptors[epoll].was_listed) {
        entry_of(epoll)->was_listed = true;
        own_stack_run(list_watched, (void *)(uintptr_t)epoll);
    }
    struct descriptor likely_one = descriptors[latest_socket];
    if (likely_one.watcher == epoll + 1 && likely_one.kind == SOCKET)
        return (struct watched){.kind = SOCKET};
    for (unsigned at = 0; at < used; at++)
        if (descriptors[at].watcher == epoll + 1 && !watched_add(&watched, at)) {
            latest_socket = at;
            break;
        }
    /* An event loop's own pair is how other threads and signals wake it. */
    watched.kind = watched.kind == SOCKET_PAIR ? OWN_PIPE : watched.kind;
    return watched;
}

enum cause watched_cause(struct watched watched) {
    return watched.kind ? CAUSE_OF_KIND[watched.kind] : CAUSE_SLEEP;
}

bool watched_only_for_wake_ups(struct watched watched) {
    return watched.kind <= LAST_FOR_WAKE_UPS;
}
