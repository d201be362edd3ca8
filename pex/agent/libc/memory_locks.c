/* mlockall. The kernel refuses it if the whole address space is larger than RLIMIT_MEMLOCK, so the program's mappings
 * are then locked one by one, and the agent's are left out. */
#include "libc/memory_locks.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "core/session.h"
#include "libc/wrapper.h"

SHARED const char __ehdr_start[], _end[];

struct mapping {
    uintptr_t start, size;
    bool is_ours;
};

typedef void mapping_visitor(struct mapping mapping, void *argument);

/* The agent's own data may have become one mapping with the program's memory above it. */
static void visit_line(const char *line, mapping_visitor *visit, void *argument) {
    char *rest;
    uintptr_t start = strtoul(line, &rest, 16), end = strtoul(rest + 1, NULL, 16),
              own_end = round_up((uintptr_t)_end, PAGE);
    if (start >= (uintptr_t)__ehdr_start && start < own_end) {
        visit((struct mapping){start, (end < own_end ? end : own_end) - start, true}, argument);
        start = own_end;
    }
    if (start < end && !strstr(line, "[vsyscall]"))
        visit((struct mapping){start, end - start, strstr(line, "/pexplore-")}, argument);
}

static bool visit_mappings(mapping_visitor *visit, void *argument) {
    char text[2 * PAGE];
    long fd = KERNEL(openat, AT_FDCWD, "/proc/self/maps", O_RDONLY | O_CLOEXEC), kept = 0, size;
    if (fd < 0)
        return false;
    while ((size = KERNEL(read, fd, text + kept, sizeof text - kept)) > 0) {
        char *line = text, *end;
        for (; (end = memchr(line, '\n', text + kept + size - line)); line = end + 1) {
            *end = 0;
            visit_line(line, visit, argument);
        }
        memmove(text, line, kept = text + kept + size - line);
    }
    KERNEL(close, fd);
    return true;
}

static void measure_if_theirs(struct mapping mapping, void *total) {
    *(uint64_t *)total += mapping.is_ours ? 0 : mapping.size;
}

/* A mapping that cannot be read is locked, and then reported as a failure. mlockall ignores that too. */
static void lock_if_theirs(struct mapping mapping, void *flags) {
    if (!mapping.is_ours)
        KERNEL(mlock2, mapping.start, mapping.size, *(int *)flags & MCL_ONFAULT ? MLOCK_ONFAULT : 0);
}

static void unlock_if_ours(struct mapping mapping, void *unused) {
    (void)unused;
    if (mapping.is_ours)
        KERNEL(munlock, mapping.start, mapping.size);
}

static bool program_fits_limit(void) {
    struct rlimit limit = {0};
    uint64_t total = 0;
    KERNEL(getrlimit, RLIMIT_MEMLOCK, &limit);
    return visit_mappings(measure_if_theirs, &total) && total <= limit.rlim_cur;
}

WRAPPER(int, mlockall, (int flags)) {
    int error = errno, result = REAL(mlockall)(flags);
    if (result < 0 && errno == ENOMEM && program_fits_limit()) {
        result = flags & MCL_FUTURE ? REAL(mlockall)(flags & ~MCL_CURRENT) : munlockall();
        visit_mappings(lock_if_theirs, &flags);
    } else if (result == 0 && session_is_open()) {
        visit_mappings(unlock_if_ours, NULL);
    }
    if (result == 0) {
        kernel_locks_memory = true;
        errno = error;
    }
    return result;
}

void memory_locks_review(void) {
    char status[2048];
    kernel_read_file("/proc/self/status", status, sizeof status);
    const char *line = strstr(status, "\nVmLck:");
    kernel_locks_memory = line && atol(line + strlen("\nVmLck:"));
    if (kernel_locks_memory)
        visit_mappings(unlock_if_ours, NULL);
}
