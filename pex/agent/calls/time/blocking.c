/* The C library's functions that may block, and when they get their markers. */
#include "agent/calls/time/blocking.h"

#include <errno.h>
#include <string.h>

#include "agent/calls/time/clock.h"
#include "agent/core/own_stack.h"
#include "agent/loader/detours.h"
#include "agent/loader/objects.h"
#include "agent/waits/arguments.h"

enum { MUTEX_HELD = INT32_MAX, WRITER_HOLDS = 2, ANYONE_HOLDS = INT32_MAX - 1 };

/* clang-format off */
#define CALL(name, rule) {#name, rule, 0}
#define IO(name) CALL(name, BY_DESCRIPTOR)
#define DISK(name) CALL(name, CAUSE_DISK)
#define NETWORK(name) CALL(name, CAUSE_NETWORK)
#define SLEEP(name) CALL(name, CAUSE_SLEEP)
#define THREADS(name) CALL(name, BY_LOCK)
#define LOCK(prefix, suffix, busy_bits) {#prefix #suffix, BY_LOCK, busy_bits}, \
    {#prefix "timed" #suffix, BY_LOCK, busy_bits}, {#prefix "clock" #suffix, BY_LOCK, busy_bits}

/* A function that only calls one of these needs no entry. */
const struct blocking_function BLOCKING_FUNCTIONS[] = {
    /* Files and pipes. */
    IO(read), IO(__read_nocancel), IO(readv), IO(preadv2), IO(write), IO(__write_nocancel), IO(writev), IO(pwritev2),
    IO(sendfile), IO(splice), IO(tee), IO(vmsplice), IO(ioctl), IO(tcdrain), DISK(pread), DISK(preadv), DISK(pwrite),
    DISK(pwritev), DISK(copy_file_range), DISK(fsync), DISK(fdatasync), DISK(sync), DISK(syncfs), DISK(msync),
    DISK(sync_file_range), DISK(open), DISK(openat), DISK(aio_suspend), CALL(fcntl, CAUSE_LOCK), CALL(flock, CAUSE_LOCK),
    /* Changes to the descriptors. */
    CALL(close, BY_CLOSE), CALL(__close_nocancel, BY_CLOSE), CALL(close_range, BY_CLOSE_RANGE), CALL(dup2, BY_DUP),
    CALL(dup3, BY_DUP), CALL(epoll_ctl, BY_EPOLL_CTL),
    /* Sockets and message queues. */
    NETWORK(accept), NETWORK(accept4), NETWORK(connect), NETWORK(recv), NETWORK(recvfrom), NETWORK(recvmsg),
    NETWORK(recvmmsg), NETWORK(send), NETWORK(sendto), NETWORK(sendmsg), NETWORK(sendmmsg), CALL(msgrcv, CAUSE_PIPE),
    CALL(msgsnd, CAUSE_PIPE), CALL(mq_timedreceive, CAUSE_PIPE), CALL(mq_timedsend, CAUSE_PIPE),
    /* Time, descriptors, signals and children. */
    SLEEP(nanosleep), SLEEP(clock_nanosleep), SLEEP(pause), SLEEP(sigsuspend), SLEEP(sigtimedwait),
    CALL(sched_yield, CAUSE_RUNQUEUE), CALL(poll, BY_POLL), CALL(ppoll, BY_PPOLL), CALL(select, BY_SELECT),
    CALL(pselect, BY_PSELECT), CALL(epoll_wait, BY_EPOLL), CALL(epoll_pwait, BY_EPOLL), CALL(epoll_pwait2, BY_EPOLL2),
    CALL(wait4, CAUSE_CHILD), CALL(waitpid, CAUSE_CHILD), CALL(waitid, CAUSE_CHILD),
    CALL(execve, CAUSE_CHILD), /* The parent waits in posix_spawn until its child gets there. */
    /* Other threads. The last is the wait for one of the library's own locks, as in malloc and stdio. */
    THREADS(pthread_join), THREADS(pthread_timedjoin_np), THREADS(pthread_clockjoin_np), THREADS(pthread_barrier_wait),
    THREADS(pthread_cond_wait), THREADS(pthread_cond_timedwait), THREADS(pthread_cond_clockwait), THREADS(sem_wait),
    THREADS(sem_timedwait), THREADS(sem_clockwait), THREADS(semop), THREADS(semtimedop),
    THREADS(__lll_lock_wait_private),
    LOCK(pthread_mutex_, lock, MUTEX_HELD),
    LOCK(pthread_rwlock_, rdlock, WRITER_HOLDS),
    LOCK(pthread_rwlock_, wrlock, ANYONE_HOLDS),
    {"", 0, 0},
};

/* Parts of the names of functions that wait, or bring in threads or code that may. A wait for a child is
 * noted by its interposer. */
static const char *const WAITERS[] = {
    "sleep", "_wait", "timedwait", "sigwait", "poll", "select", "pause", "suspend", "read", "gets", "getc", "getline", "getdelim", "getaddrinfo", "scanf", "sync", "flock", "sock", "recv",
    "msg", "sem", "system", "popen", "spawn", "dlopen", "syscall", "uflow",
};
/* clang-format on */

static bool imports_waiter;

static void check_import(const struct dl_phdr_info *object, const char *name, void **slot, bool is_variable) {
    (void)object, (void)slot, (void)is_variable;
    for (size_t i = 0; i < COUNT_OF(WAITERS) && !imports_waiter; i++)
        imports_waiter = strstr(name, WAITERS[i]);
}

static int check_imports(struct dl_phdr_info *object, size_t size, void *unused) {
    (void)size, (void)unused;
    if (!object_holds(object, check_imports) && !object_export(object, "gnu_get_libc_version"))
        object_visit_imports(object, check_import, false);
    return imports_waiter;
}

bool blocking_is_expected(void) {
    return objects_walk(check_imports, NULL) > 0;
}

bool markers_are_due;

static void add_markers(void *argument) {
    struct thread *thread = argument;
    int error = errno;
    long faults = thread_faults();
    thread->calling_out = true;
    detours_add_markers();
    thread->calling_out = markers_are_due = false;
    thread->faults += thread_faults() - faults;
    errno = error;
}

/* Whoever has the loader's list locked may be waiting for a lock that the hooked code holds. */
bool blocking_add_markers(struct thread *thread) {
    if (list_lock_is_held() && !objects_are_out_of_reach)
        return false;
    uint64_t began = ticks();
    own_stack_run(add_markers, thread);
    clock_exclude(thread, began);
    return true;
}
