/* The C library's functions that may block, and when they get their markers. */
#include "agent/calls/blocking.h"

#include <errno.h>

#include "agent/calls/clock.h"
#include "agent/core/own_stack.h"
#include "agent/loader/detours.h"
#include "agent/loader/objects.h"

enum { MUTEX_HELD = INT32_MAX, WRITER_HOLDS = 2, ANYONE_HOLDS = INT32_MAX - 1 };

#define CALL(name)                                                                                                     \
    { #name, 0 }
#define LOCK(prefix, suffix, busy_bits)                                                                                \
    {#prefix #suffix, busy_bits}, {#prefix "timed" #suffix, busy_bits}, {                                              \
#prefix "clock" #suffix, busy_bits                                                                             \
    }

/* A function that only calls one of these needs no entry. */
/* clang-format off */
const struct blocking_function BLOCKING_FUNCTIONS[] = {
    /* Files and pipes. */
    CALL(read), CALL(__read_nocancel), CALL(readv), CALL(pread), CALL(preadv), CALL(preadv2), CALL(write),
    CALL(__write_nocancel), CALL(writev), CALL(pwrite), CALL(pwritev), CALL(pwritev2), CALL(sendfile), CALL(splice),
    CALL(tee), CALL(vmsplice), CALL(copy_file_range), CALL(fsync), CALL(fdatasync), CALL(msync), CALL(sync_file_range),
    CALL(open), CALL(openat), CALL(close), CALL(ioctl), CALL(fcntl), CALL(flock), CALL(tcdrain), CALL(aio_suspend),
    /* Sockets and message queues. */
    CALL(accept), CALL(accept4), CALL(connect), CALL(recv), CALL(recvfrom), CALL(recvmsg), CALL(recvmmsg), CALL(send),
    CALL(sendto), CALL(sendmsg), CALL(sendmmsg), CALL(msgrcv), CALL(msgsnd), CALL(mq_timedreceive), CALL(mq_timedsend),
    /* Time, descriptors, signals and children. */
    CALL(nanosleep), CALL(clock_nanosleep), CALL(sched_yield), CALL(poll), CALL(ppoll), CALL(select), CALL(pselect),
    CALL(epoll_wait), CALL(epoll_pwait), CALL(epoll_pwait2), CALL(pause), CALL(sigsuspend), CALL(sigtimedwait),
    CALL(wait4), CALL(waitpid), CALL(waitid),
    /* Other threads. The last is the wait for one of the library's own locks, as in malloc and stdio. */
    CALL(pthread_join), CALL(pthread_timedjoin_np), CALL(pthread_clockjoin_np), CALL(pthread_barrier_wait),
    CALL(pthread_cond_wait), CALL(pthread_cond_timedwait), CALL(pthread_cond_clockwait), CALL(sem_wait),
    CALL(sem_timedwait), CALL(sem_clockwait), CALL(semop), CALL(semtimedop), CALL(__lll_lock_wait_private),
    LOCK(pthread_mutex_, lock, MUTEX_HELD),
    LOCK(pthread_rwlock_, rdlock, WRITER_HOLDS),
    LOCK(pthread_rwlock_, wrlock, ANYONE_HOLDS),
    {"", 0},
};
/* clang-format on */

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
