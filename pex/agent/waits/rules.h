/* What each system call waits for. The sampler goes by this too. */
#pragma once

#include <linux/futex.h>

#include "abi/causes.h"
#include "arch/syscalls.h"

/* How a call's cause is found. A rule below CAUSES is the cause itself. */
enum wait_rule {
    BY_DESCRIPTOR = CAUSES, /* The first argument, like the next two. */
    BY_LOCK,
    BY_CLOSE,
    BY_FUTEX,
    BY_POLL,
    BY_PPOLL,
    BY_SELECT,
    BY_PSELECT,
    BY_EPOLL,
    BY_EPOLL2,
    BY_SYSTEM_CALL, /* The number, and then its arguments. */
    BY_RESTART,
    /* These only change the descriptors. */
    BY_CLOSE_RANGE,
    BY_DUP,
    BY_EPOLL_CTL,
    NEVER_WAITS,
};

static inline enum wait_rule rule_of_system_call(long number) {
    switch (number) { /* clang-format off */
    case SYS_read: case SYS_readv: case SYS_write: case SYS_writev: case SYS_preadv2: case SYS_pwritev2:
    case SYS_sendfile: case SYS_splice: case SYS_tee: case SYS_vmsplice: case SYS_ioctl:
        return BY_DESCRIPTOR;
    case SYS_futex: return BY_FUTEX;
    case SYS_close: return BY_CLOSE;
    case SYS_close_range: return BY_CLOSE_RANGE;
    case SYS_epoll_ctl: return BY_EPOLL_CTL;
    case SYS_restart_syscall: return BY_RESTART;
    case SYS_ppoll: return BY_PPOLL;
    case SYS_pselect6: return BY_PSELECT;
    case SYS_epoll_pwait2: return BY_EPOLL2;
    case SYS_epoll_pwait: ARCH_EPOLL_CASES: return BY_EPOLL;
    ARCH_POLL_CASES: return BY_POLL;
    ARCH_SELECT_CASES: return BY_SELECT;
    case SYS_accept: case SYS_accept4: case SYS_connect: case SYS_recvfrom: case SYS_recvmsg: case SYS_recvmmsg:
    case SYS_sendto: case SYS_sendmsg: case SYS_sendmmsg:
        return (enum wait_rule)CAUSE_NETWORK;
    case SYS_pread64: case SYS_pwrite64: case SYS_preadv: case SYS_pwritev: case SYS_fsync: case SYS_fdatasync:
    case SYS_sync: case SYS_syncfs: case SYS_sync_file_range: case SYS_msync: case SYS_copy_file_range:
    case SYS_io_getevents: case SYS_openat:
        return (enum wait_rule)CAUSE_DISK;
    case SYS_flock: case SYS_fcntl: case SYS_semop: case SYS_semtimedop:
        return (enum wait_rule)CAUSE_LOCK;
    case SYS_msgrcv: case SYS_msgsnd: case SYS_mq_timedreceive: case SYS_mq_timedsend:
        return (enum wait_rule)CAUSE_PIPE;
    case SYS_nanosleep: case SYS_clock_nanosleep: case SYS_rt_sigsuspend: case SYS_rt_sigtimedwait: ARCH_PAUSE_CASES:
        return (enum wait_rule)CAUSE_SLEEP;
    case SYS_wait4: case SYS_waitid:
        return (enum wait_rule)CAUSE_CHILD;
    } /* clang-format on */
    return syscall_creates_task(number) ? (enum wait_rule)CAUSE_CHILD : NEVER_WAITS;
}

static inline bool is_futex_wait(long operation) {
    int command = operation & FUTEX_CMD_MASK;
    return command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET || command == FUTEX_LOCK_PI;
}

/* A sleep, a poll or a futex goes on under this number after a stop, with its arguments still in place. Only a sleep
 * begins with a clock's number, or has a pointer or NULL second. */
static inline enum wait_rule rule_of_restart(const long *arguments) {
    if ((unsigned long)arguments[0] < PAGE || (unsigned long)arguments[1] - 1 >= UINT16_MAX)
        return arguments[0] >= PAGE && !arguments[1] && arguments[3] ? BY_FUTEX : (enum wait_rule)CAUSE_SLEEP;
    return arguments[1] >= FUTEX_PRIVATE_FLAG && is_futex_wait(arguments[1]) ? BY_FUTEX : BY_POLL;
}
