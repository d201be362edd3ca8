/* The events of connecting and accepting. */
#include <errno.h>
#include <sys/stat.h>

#include "agent/events/io/operation.h"
#include "agent/events/io/peers.h"
#include "agent/events/tracer.h"

/* The inodes of sockets whose non-blocking connect has an outcome that the program has not asked for yet. */
static LARGE uint32_t undecided[1024];

/* Returns whether it was undecided before. */
static bool set_undecided(int fd, bool is_undecided) {
    struct stat file = {0};
    KERNEL(fstat, fd, &file);
    uint32_t inode = file.st_ino, *slot = &undecided[inode % COUNT_OF(undecided)];
    bool was_undecided = inode && *slot == inode;
    if (was_undecided || is_undecided)
        *slot = is_undecided ? inode : 0;
    return was_undecided;
}

TRACER(BIT(EVENT_CONNECT), int, connect, (int fd, const struct sockaddr *address, socklen_t size)) {
    struct operation operation;
    if (!operation_prepare(&operation, fd, BIT(EVENT_CONNECT)))
        return UNTRACED(connect)(fd, address, size);
    uint64_t began = ticks();
    if (peer_of_socket(fd, operation.object) != NOT_INTERNET && size &&
        kernel_can_read(address, clamp(size, 0, sizeof(union peer_address))) &&
        peer_rename(operation.object, address, size))
        operation.kind = EVENT_CONNECT;
    operation_begin(&operation, began);
    int result = UNTRACED(connect)(fd, address, size), error = result ? errno : 0;
    uint64_t ended = operation_stop(&operation);
    if (!operation.kind || error == EALREADY)
        return result;
    bool asks_again = set_undecided(fd, error == EINPROGRESS) && error != EINPROGRESS;
    if (asks_again)
        operation.since = 0;
    if (error != EISCONN && (error || !asks_again))
        operation_record(&operation, ended, -1, error == EINPROGRESS ? 0 : error);
    return result;
}

/* This is how a program learns that a non-blocking connect has failed. */
TRACER(BIT(EVENT_CONNECT), int, getsockopt, (int fd, int level, int option, void *value, socklen_t *size)) {
    int result = UNTRACED(getsockopt)(fd, level, option, value, size);
    struct operation operation;
    if (result || level != SOL_SOCKET || option != SO_ERROR || *size < sizeof(int) ||
        !operation_prepare(&operation, fd, BIT(EVENT_CONNECT)))
        return result;
    uint64_t began = ticks();
    int error = *(int *)value;
    if (set_undecided(fd, false) && error && peer_of_socket(fd, operation.object) != NOT_INTERNET)
        operation.kind = EVENT_CONNECT;
    operation_record(&operation, began, -1, error);
    return result;
}

static void accept_begin(struct operation *operation, int fd) {
    if (operation_prepare(operation, fd, BIT(EVENT_ACCEPT))) {
        uint64_t began = ticks();
        if (peer_of_socket(fd, operation->object) != NOT_INTERNET)
            operation->kind = EVENT_ACCEPT;
        operation_begin(operation, began);
    }
}

static int accept_end(struct operation *operation, int accepted) {
    uint64_t ended = operation_stop(operation);
    if (operation->kind && accepted >= 0)
        peer_of_socket(accepted, operation->object);
    operation_record(operation, ended, -1, accepted < 0 ? errno : 0);
    return accepted;
}

TRACER(BIT(EVENT_ACCEPT), int, accept, (int fd, struct sockaddr *address, socklen_t *size)) {
    struct operation operation;
    accept_begin(&operation, fd);
    return accept_end(&operation, UNTRACED(accept)(fd, address, size));
}

TRACER(BIT(EVENT_ACCEPT), int, accept4, (int fd, struct sockaddr *address, socklen_t *size, int flags)) {
    struct operation operation;
    accept_begin(&operation, fd);
    return accept_end(&operation, UNTRACED(accept4)(fd, address, size, flags));
}
