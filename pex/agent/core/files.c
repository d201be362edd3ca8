/* Opening files where no thread of the job can notice. */
#include "agent/core/files.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <linux/prctl.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "agent/core/area.h"
#include "agent/core/background.h"
#include "agent/core/own_stack.h"
#include "agent/core/session.h"
#include "arch/trampolines.h"

enum { UNSHARE_FIRST = 2 }; /* CLOSE_RANGE_UNSHARE, which older headers lack. */
/* Exactly the C library's, which are all that some seccomp filters allow. */
enum {
    THREAD_FLAGS = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD | CLONE_SYSVSEM | CLONE_SETTLS |
                   CLONE_PARENT_SETTID | CLONE_CHILD_CLEARTID
};

uint32_t descriptor_threads;

/* A directory has two links, and one for each of its subdirectories. */
bool has_other_threads(void) {
    struct stat tasks = {0};
    if (is_single_threaded())
        return false;
    return kernel_stat("/proc/self/task", &tasks) == 0 ? tasks.st_nlink != 3 : KERNEL(getpid) == session.pid;
}

struct errand {
    void (*work)(void *);
    void *argument;
    bool is_done;
};

/* Before Linux 5.9 the new table is a copy, which keeps open for that long the files that the job closes meanwhile.
 * Many a seccomp filter forbids `unshare`. */
static bool leave_jobs_table(void) {
    return KERNEL(close_range, 0, UINT32_MAX, UNSHARE_FIRST) == 0 ||
           (!KERNEL(prctl, PR_GET_SECCOMP) && KERNEL(unshare, CLONE_FILES) == 0);
}

static void run_errand(void *argument) {
    struct errand *errand = argument;
    background_name_thread();
    if (!leave_jobs_table())
        return;
    errand->work(errand->argument);
    errand->is_done = true;
    area_count_own_cpu(kernel_thread_cpu_ns(0));
}

/* The kernel wakes us before the thread is gone. Until then it counts among the job's, and makes `setns` fail. A
 * debugger can keep it for any time. */
static void await_end(long thread, pid_t *tid) {
    enum { YIELDS = 100 };
    for (pid_t running; (running = __atomic_load_n(tid, __ATOMIC_ACQUIRE));)
        KERNEL(futex, tid, FUTEX_WAIT, running);
    pid_t pid = KERNEL(getpid);
    for (int tries = 0; tries < YIELDS && KERNEL(tgkill, pid, thread, 0) == 0; tries++)
        KERNEL(sched_yield);
}

static bool run_in_thread(void (*work)(void *), void *argument) {
    if (control.has_strict_sandbox && KERNEL(prctl, PR_GET_SECCOMP))
        return false;
    struct errand errand = {work, argument, false};
    uint64_t blocked = kernel_block_signals();
    char *stack = own_stack_take();
    pid_t tid = 0;
    __atomic_add_fetch(&descriptor_threads, 1, __ATOMIC_RELAXED);
    nesting.has_own_descriptors = true;
    long thread = stack ? call_in_thread(THREAD_FLAGS, stack + OWN_STACK_SIZE, &tid, run_errand, &errand) : 0;
    if (thread > 0)
        await_end(thread, &tid);
    nesting.has_own_descriptors = false;
    if (stack)
        own_stack_give_back(stack);
    kernel_restore_signals(blocked);
    return errand.is_done;
}

bool try_with_descriptors(void (*work)(void *), void *argument) {
    if (!nesting.has_own_descriptors && has_other_threads())
        return run_in_thread(work, argument);
    work(argument);
    return true;
}

void with_descriptors(void (*work)(void *), void *argument) {
    if (!try_with_descriptors(work, argument))
        work(argument);
}

struct file_use {
    long (*open_file)(const char *name, int flags);
    const char *name;
    int flags;
    file_user *use;
    void *argument;
    long result;
};

static void use_file(void *argument) {
    struct file_use *file = argument;
    long fd = file->result = file->open_file(file->name, file->flags);
    if (fd >= 0) {
        file->result = !file->use || file->use(fd, file->argument);
        KERNEL(close, fd);
    }
}

long with_file_from(long (*open_file)(const char *, int), const char *name, int flags, file_user *use, void *argument) {
    struct file_use file = {open_file, name, flags, use, argument, 0};
    with_descriptors(use_file, &file);
    return file.result;
}

static long open_path(const char *path, int flags) {
    return KERNEL(openat, AT_FDCWD, path, flags | O_CLOEXEC, 0600);
}

long with_file(const char *path, int flags, file_user *use, void *argument) {
    return with_file_from(open_path, path, flags, use, argument);
}

struct reading {
    char *buffer;
    size_t size, length;
    bool (*visit)(char *line, void *argument);
    void *argument;
};

static bool read_start(long fd, void *argument) {
    struct reading *reading = argument;
    reading->length = clamp(KERNEL(read, fd, reading->buffer, reading->size - 1), 0, reading->size - 1);
    return reading->length > 0;
}

size_t kernel_read_file(const char *path, char *buffer, size_t size) {
    struct reading reading = {.buffer = buffer, .size = size};
    with_file(path, O_RDONLY, read_start, &reading);
    buffer[reading.length] = 0;
    return reading.length;
}

static bool read_lines(long fd, void *argument) {
    const struct reading *reading = argument;
    char *buffer = reading->buffer;
    long kept = 0, length;
    for (bool is_done = false; !is_done && (length = KERNEL(read, fd, buffer + kept, reading->size - kept)) > 0;) {
        char *line = buffer, *end = buffer + kept + length;
        for (char *newline; !is_done && (newline = memchr(line, '\n', end - line)); line = newline + 1) {
            *newline = 0;
            is_done = reading->visit(line, reading->argument);
        }
        memmove(buffer, line, kept = (end - line) % reading->size);
    }
    return true;
}

bool kernel_read_lines(const char *path, char *buffer, size_t size, bool (*visit)(char *line, void *argument),
                       void *argument) {
    return with_file(path, O_RDONLY, read_lines, &(struct reading){buffer, size, 0, visit, argument}) > 0;
}

struct field {
    const char *label;
    long number;
};

static bool take_field(char *line, void *argument) {
    struct field *field = argument;
    bool is_wanted = !strncmp(line, field->label, strlen(field->label));
    field->number = is_wanted ? atol(line + strlen(field->label)) : 0;
    return is_wanted;
}

long kernel_read_number(const char *path, const char *label) {
    char text[2048];
    struct field field = {label, 0};
    kernel_read_lines(path, text, sizeof text, take_field, &field);
    return field.number;
}

struct listing {
    bool (*visit)(const char *name, void *argument);
    void *argument;
};

static bool read_names(long folder, void *argument) {
    const struct listing *listing = argument;
    _Alignas(struct dirent64) char entries[512];
    long length;
    while ((length = KERNEL(getdents64, folder, entries, sizeof entries)) > 0)
        for (char *at = entries; at < entries + length; at += ((struct dirent64 *)at)->d_reclen)
            if (listing->visit(at + offsetof(struct dirent64, d_name), listing->argument))
                return true;
    return length == 0;
}

bool kernel_read_names(const char *path, bool (*visit)(const char *name, void *argument), void *argument) {
    return with_file(path, O_RDONLY | O_DIRECTORY, read_names, &(struct listing){visit, argument}) > 0;
}
