/* mlockall. The kernel refuses it if the whole address space is larger than RLIMIT_MEMLOCK, so the program's mappings
 * are then locked one by one, and the agent's are left out. */
#include "agent/interposers/memory_locks.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "agent/core/own_stack.h"
#include "agent/core/session.h"
#include "agent/interposers/interposer.h"

SHARED const char __ehdr_start[], _end[];

struct mapping {
    uintptr_t start, size;
    bool is_ours;
};

typedef void mapping_visitor(struct mapping mapping, void *argument);

struct walk {
    mapping_visitor *visit;
    void *argument;
    struct mapping mapping; /* The one whose lines are being read. */
    bool could_read;
};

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

/* The flags are the last line about a mapping. */
static bool take_line(char *line, void *argument) {
    struct walk *walk = argument;
    char *rest;
    uintptr_t start = strtoul(line, &rest, 16);
    if (*rest == '-') {
        uintptr_t end = strstr(line, "[vsyscall]") ? start : strtoul(rest + 1, NULL, 16);
        walk->mapping = (struct mapping){start, end - start, strstr(line, "/pexplore-")};
    } else if (!strncmp(line, "VmFlags:", strlen("VmFlags:"))) {
        walk->mapping.is_ours |= strstr(line, " nr") && strstr(line, " rr") && !strstr(line, " ms");
        visit_parts(walk->mapping, walk->visit, walk->argument);
    }
    return false;
}

static void read_mappings(void *argument) {
    struct walk *walk = argument;
    char text[2 * PAGE];
    walk->could_read = kernel_read_lines("/proc/self/smaps", text, sizeof text, take_line, walk);
}

static bool visit_mappings(mapping_visitor *visit, void *argument) {
    struct walk walk = {.visit = visit, .argument = argument};
    own_stack_run(read_mappings, &walk);
    return walk.could_read;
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
    kernel_locks_memory = kernel_read_number("/proc/self/status", "VmLck:");
    if (kernel_locks_memory)
        visit_mappings(unlock_if_ours, NULL);
}
