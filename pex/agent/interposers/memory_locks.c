/* mlockall. The kernel refuses it if the whole address space is larger than RLIMIT_MEMLOCK, so the program's mappings
 * are then locked one by one, and the agent's are left out. */
#include "agent/interposers/memory_locks.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "agent/core/session.h"
#include "agent/interposers/interposer.h"

SHARED const char __ehdr_start[], _end[];

struct mapping {
    uintptr_t start, size;
    bool is_ours;
};

typedef void mapping_visitor(struct mapping mapping, void *argument);

/* The agent's own data may have become one mapping with the program's memory above it. */
static void visit_parts(struct mapping mapping, mapping_visitor *visit, void *argument) {
    uintptr_t own_end = round_up((uintptr_t)_end, PAGE);
    if (mapping.start >= (uintptr_t)__ehdr_start && mapping.start < own_end) {
        size_t own = clamp(own_end - mapping.start, 0, mapping.size);
        visit((struct mapping){mapping.start, own, true}, argument);
        mapping = (struct mapping){own_end, mapping.size - own, mapping.is_ours};
    }
    if (mapping.size)
        visit(mapping, argument);
}

/* Returns whether the line is the last about its mapping. */
static bool take_line(const char *line, struct mapping *mapping) {
    char *rest;
    uintptr_t start = strtoul(line, &rest, 16);
    if (*rest == '-') {
        uintptr_t end = strstr(line, "[vsyscall]") ? start : strtoul(rest + 1, NULL, 16);
        *mapping = (struct mapping){start, end - start, strstr(line, "/pexplore-")};
    }
    bool has_flags = !strncmp(line, "VmFlags:", strlen("VmFlags:"));
    mapping->is_ours |= has_flags && strstr(line, " nr") && strstr(line, " rr") && !strstr(line, " ms");
    return has_flags;
}

static bool visit_mappings(mapping_visitor *visit, void *argument) {
    char text[2 * PAGE];
    struct mapping mapping = {0};
    long fd = KERNEL(openat, AT_FDCWD, "/proc/self/smaps", O_RDONLY | O_CLOEXEC), kept = 0, size;
    if (fd < 0)
        return false;
    while ((size = KERNEL(read, fd, text + kept, sizeof text - kept)) > 0) {
        char *line = text, *end;
        for (; (end = memchr(line, '\n', text + kept + size - line)); line = end + 1) {
            *end = 0;
            if (take_line(line, &mapping))
                visit_parts(mapping, visit, argument);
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

INTERPOSER(int, mlockall, (int flags)) {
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
