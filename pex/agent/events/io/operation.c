/* Timing an operation on a file or a socket, and recording it. */
#include "agent/events/io/operation.h"

#include <errno.h>
#include <limits.h>

#include "agent/events/io/paths.h"

void operation_begin(struct operation *operation, uint64_t began) {
    if (operation->kind)
        trace_begin(&(struct event){.kind = operation->kind, .object = operation->object});
    trace_exclude(began);
    if (operation->kind)
        operation->since = ticks();
}

uint64_t operation_stop(const struct operation *operation) {
    uint64_t now = ticks();
    if (operation->since)
        trace_cancel(operation->kind);
    return now;
}

static __attribute__((noinline)) void record_with_long_path(struct event event, int fd, uint64_t ended) {
    char path[PATH_MAX];
    if (path_of_descriptor(fd, path, sizeof path))
        event.object = path;
    trace_event_at(&event, ended);
}

void operation_record(struct operation *operation, uint64_t ended, ssize_t bytes, int error) {
    if (!operation->kind || error == EAGAIN)
        return;
    struct event event = {.kind = operation->kind,
                          .object = operation->object,
                          .bytes = bytes < 0 ? 0 : KNOWN(bytes),
                          .ticks = operation->since ? KNOWN(clamp(ended - operation->since, 0, INT64_MAX)) : 0,
                          .value = error ? KNOWN(error) : 0};
    if (operation->is_cut)
        record_with_long_path(event, operation->fd, ended);
    else
        trace_event_at(&event, ended);
}

void operation_end(struct operation *operation, ssize_t result) {
    if (operation->kind)
        operation_record(operation, operation_stop(operation), operation->kind == EVENT_SYNC ? -1 : result,
                         result < 0 ? errno : 0);
}
