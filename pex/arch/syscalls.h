/* Making a system call with no C library, and the calls that differ between architectures. */
#pragma once

#include <sys/syscall.h>

#include "agent/core/agent.h"

/* Old headers lack these, which have one number on every architecture. */
#ifndef SYS_clone3
#define SYS_clone3 435
#endif
#ifndef SYS_epoll_pwait2
#define SYS_epoll_pwait2 441
#endif
#ifndef SYS_openat2
#define SYS_openat2 437
#endif

/* Returns the result, or minus the error number. */
static inline long kernel_call(long number, long a, long b, long c, long d, long e, long f);

#define KERNEL(name, ...) KERNEL_WITH_SIX(SYS_##name, ##__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define KERNEL_WITH_SIX(number, a, b, c, d, e, f, ...)                                                                 \
    kernel_call(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

#include ARCH_HEADER(syscalls.h)
