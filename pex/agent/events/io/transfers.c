/* The events of calls that take any descriptor. */
#include "agent/events/io/transfers.h"

#include <errno.h>
#include <sys/stat.h>

#include "agent/events/io/paths.h"
#include "agent/events/io/peers.h"

static void describe(struct operation *operation, enum io_operation what) {
    bool reads = what == IO_READ || what == IO_QUEUED_READ;
    enum event_kind on_file = reads ? EVENT_READ : what == IO_SYNC ? EVENT_SYNC : EVENT_WRITE;
    enum event_kind on_socket = reads ? EVENT_RECEIVE : EVENT_SEND;
    struct stat file = {0};
    if (what == IO_HINT || !(trace_kinds & (BIT(on_file) | BIT(on_socket))))
        return;
    if (what == IO_SYNC && operation->fd == IO_ANY_FILE) {
        operation->kind = EVENT_SYNC;
        return;
    }
    KERNEL(fstat, operation->fd, &file);
    if (trace_kinds & BIT(on_file) && (S_ISREG(file.st_mode) || S_ISBLK(file.st_mode) || S_ISDIR(file.st_mode))) {
        operation->kind = on_file;
        operation->is_cut = path_of_descriptor(operation->fd, operation->object, OBJECT_SIZE) == OBJECT_SIZE - 1;
    } else if (trace_kinds & BIT(on_socket) && S_ISSOCK(file.st_mode) && what != IO_SYNC &&
               peer_of_socket(operation->fd, operation->object) != NOT_INTERNET) {
        operation->kind = on_socket;
    }
}

void transfer_begin(struct operation *operation, int fd, enum io_operation what) {
    if (operation_prepare(operation, fd, FILE_KINDS | TRAFFIC_KINDS)) {
        uint64_t began = ticks();
        describe(operation, what);
        operation_begin(operation, began);
    }
}

void copy_begin(struct copy *copy, int from, int to) {
    operation_prepare(&copy->from, from, 0);
    if (operation_prepare(&copy->to, to, FILE_KINDS | TRAFFIC_KINDS)) {
        uint64_t began = ticks();
        describe(&copy->from, IO_READ);
        describe(&copy->to, IO_WRITE);
        operation_begin(copy->to.kind ? &copy->to : &copy->from, began);
    }
}

/* At the end of its input, a copy has only read. */
void copy_end(struct copy *copy, ssize_t result) {
    struct operation *timed = copy->to.kind ? &copy->to : &copy->from;
    uint64_t ended = operation_stop(timed);
    if (result == 0)
        copy->from.since = timed->since;
    else
        operation_record(timed, ended, result, result < 0 ? errno : 0);
    if (result == 0 || (result > 0 && timed != &copy->from))
        operation_record(&copy->from, ended, result, 0);
}

void transfer_queued(int fd, enum io_operation what, ssize_t bytes) {
    struct operation operation;
    if (operation_prepare(&operation, fd, FILE_KINDS | TRAFFIC_KINDS)) {
        uint64_t began = ticks();
        describe(&operation, what);
        operation_record(&operation, began, bytes, 0);
    }
}
