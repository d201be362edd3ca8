/* x86-64's part of arch/syscalls.h. */
#pragma once

#include <linux/audit.h>

#define SECCOMP_ARCH AUDIT_ARCH_X86_64

static inline long kernel_call(long number, long a, long b, long c, long d, long e, long f) {
    register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
}

/* Newer architectures have only openat, ppoll and their like in place of these calls. */
#define kernel_access(path, mode) KERNEL(access, path, mode)
#define kernel_chmod(path, mode) KERNEL(chmod, path, mode)
#define kernel_poll(files, count, milliseconds) KERNEL(poll, files, count, milliseconds)
#define kernel_readlink(path, buffer, size) KERNEL(readlink, path, buffer, size)
#define kernel_rename(from, to) KERNEL(rename, from, to)
#define kernel_stat(path, status) KERNEL(stat, path, status)
/* Has the kernel store any 8 bytes at the address. */
#define kernel_store_word(address) KERNEL(time, address)
/* The calls that those macros make, which a seccomp filter has to allow: to every agent, and to reach the broker. */
#define ARCH_AGENT_CALLS SYS_access, SYS_readlink, SYS_rename, SYS_stat, SYS_time
#define ARCH_BROKER_CALLS SYS_chmod, SYS_poll

/* For a table that is indexed by number: the entries of the calls that open a path with no directory's descriptor. */
#define ARCH_OPEN_ENTRIES(value) [SYS_open] = value, [SYS_creat] = value
/* For a switch on a call's number: the older forms of ppoll, pselect6, epoll_pwait and rt_sigsuspend. */
#define ARCH_POLL_CASES case SYS_poll
#define ARCH_SELECT_CASES case SYS_select
#define ARCH_EPOLL_CASES case SYS_epoll_wait
#define ARCH_PAUSE_CASES case SYS_pause
/* A tracepoint's filter that lets through at least the calls which read, write or copy a file's bytes. */
#define ARCH_TRANSFER_FILTER "id <= 1 || (id >= 17 && id <= 20) || id == 40 || (id >= 295 && id <= 328)"

static inline bool syscall_creates_task(uint32_t number) {
    return number == SYS_vfork || number == SYS_fork || number == SYS_clone || number == SYS_clone3;
}

/* Whether the thread has a shadow stack (Intel CET), under which a return to anywhere but its call ends the job. */
static inline bool kernel_reports_shadow_stack(void) {
    enum { SHADOW_STACK_STATUS = 0x5005, SHADOW_STACK = 1 };
    uint64_t features = 0;
    return KERNEL(arch_prctl, SHADOW_STACK_STATUS, &features) == 0 && features & SHADOW_STACK;
}
