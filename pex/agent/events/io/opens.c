/* The events of opening files and directories. */
#include "agent/events/io/operation.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "agent/events/io/paths.h"
#include "agent/events/tracer.h"

/* The operation keeps the name that the program gave, until the outcome is known. */
void open_begin(struct operation *operation, const char *name) {
    if (!operation_prepare(operation, -1, BIT(EVENT_OPEN)))
        return;
    uint64_t began = ticks();
    size_t length = 0;
    for (bool is_valid = kernel_can_read(name, 1); is_valid && name[length] && length < OBJECT_SIZE - 1;) {
        operation->object[length] = name[length];
        if ((uintptr_t)&name[++length] % PAGE == 0)
            is_valid = kernel_can_read(&name[length], 1);
    }
    operation->object[length] = 0;
    operation->kind = EVENT_OPEN;
    operation_begin(operation, began);
}

static __attribute__((noinline)) void record_long_failure(struct event event, int folder, const char *name,
                                                          uint64_t ended) {
    char path[PATH_MAX];
    path_of_name(folder, name, path, sizeof path);
    event.object = path;
    trace_event_at(&event, ended);
}

static void record_failure(struct operation *operation, int folder, const char *name, uint64_t ended) {
    bool has_name = *operation->object && errno != EFAULT;
    if (has_name && path_of_name(folder, name, operation->object, OBJECT_SIZE) == OBJECT_SIZE - 1)
        record_long_failure(
            (struct event){.kind = EVENT_OPEN, .ticks = KNOWN(ended - operation->since), .value = KNOWN(errno)}, folder,
            name, ended);
    else
        operation_record(operation, ended, -1, errno);
}

void open_end(struct operation *operation, int folder, const char *name, int fd) {
    if (!operation->kind)
        return;
    uint64_t ended = operation_stop(operation);
    if (fd < 0) {
        record_failure(operation, folder, name, ended);
        return;
    }
    struct stat file = {0};
    KERNEL(fstat, fd, &file);
    if (S_ISFIFO(file.st_mode) || S_ISCHR(file.st_mode))
        return;
    size_t length = path_of_descriptor(operation->fd = fd, operation->object, OBJECT_SIZE);
    operation->is_cut = length == OBJECT_SIZE - 1;
    if (!length && name)
        path_of_name(folder, name, operation->object, OBJECT_SIZE);
    operation_record(operation, ended, -1, 0);
}

/* `descriptor` is worked out from `opened`, the function's result. */
#define OPENER(result, function, folder, name, descriptor, parameters, arguments)                                      \
    TRACER(BIT(EVENT_OPEN), result, function, parameters) {                                                            \
        struct operation operation;                                                                                    \
        open_begin(&operation, name);                                                                                  \
        result opened = UNTRACED(function) arguments;                                                                  \
        open_end(&operation, folder, name, descriptor);                                                                \
        return opened;                                                                                                 \
    }

/* A fortified function jumps to its plain form, whose detour then has the event. */
#define CHECKS_AND_OPENS(function, plain, folder, parameters, arguments)                                               \
    TRACER_WITH(NO_DETOUR, BIT(EVENT_OPEN), int, function, parameters) {                                               \
        if (plain##_tracer.bypass)                                                                                     \
            return UNTRACED(function) arguments;                                                                       \
        struct operation operation;                                                                                    \
        open_begin(&operation, name);                                                                                  \
        int opened = UNTRACED(function) arguments;                                                                     \
        open_end(&operation, folder, name, opened);                                                                    \
        return opened;                                                                                                 \
    }

#define OPENS_FILE(function, folder, ...) OPENER(int, function, folder, name, opened, __VA_ARGS__)
#define OPENS_STREAM(function, name, ...)                                                                              \
    OPENER(FILE *, function, AT_FDCWD, name, opened ? opened->_fileno : -1, __VA_ARGS__)

/* The mode is passed on whether or not it was given: it lies in a register. */
/* clang-format off */
#define WITH_SUFFIX(_64) \
    OPENS_FILE(open##_64, AT_FDCWD, (const char *name, int flags, mode_t mode), (name, flags, mode)) \
    OPENS_FILE(__open##_64, AT_FDCWD, (const char *name, int flags, mode_t mode), (name, flags, mode)) \
    CHECKS_AND_OPENS(__open##_64##_2, open, AT_FDCWD, (const char *name, int flags), (name, flags)) \
    OPENS_FILE(openat##_64, folder, (int folder, const char *name, int flags, mode_t mode), (folder, name, flags, mode)) \
    CHECKS_AND_OPENS(__openat##_64##_2, openat, folder, (int folder, const char *name, int flags), (folder, name, flags)) \
    OPENS_FILE(creat##_64, AT_FDCWD, (const char *name, mode_t mode), (name, mode)) \
    OPENS_FILE(mkstemp##_64, AT_FDCWD, (char *name), (name)) \
    OPENS_FILE(mkostemp##_64, AT_FDCWD, (char *name, int flags), (name, flags)) \
    OPENS_FILE(mkstemps##_64, AT_FDCWD, (char *name, int suffix), (name, suffix)) \
    OPENS_FILE(mkostemps##_64, AT_FDCWD, (char *name, int suffix, int flags), (name, suffix, flags)) \
    OPENS_STREAM(fopen##_64, name, (const char *name, const char *mode), (name, mode)) \
    OPENS_STREAM(freopen##_64, name, (const char *name, const char *mode, FILE *stream), (name, mode, stream)) \
    OPENS_STREAM(tmpfile##_64, NULL, (void), ())
WITH_SUFFIX()
WITH_SUFFIX(64)
OPENER(DIR *, opendir, AT_FDCWD, name, opened ? dirfd(opened) : -1, (const char *name), (name))
/* clang-format on */
