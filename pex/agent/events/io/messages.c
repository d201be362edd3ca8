/* The events of the calls that send and receive on sockets alone. */
#include <errno.h>

#include "agent/events/io/operation.h"
#include "agent/events/io/peers.h"
#include "agent/events/tracer.h"

#define SENDER(result, name, parameters) TRACER(BIT(EVENT_SEND), result, name, parameters)
#define RECEIVER(result, name, parameters) TRACER(BIT(EVENT_RECEIVE), result, name, parameters)
/* A fortified function jumps to its plain form, whose detour then has the event. */
#define CHECKED_RECEIVER(result, name, parameters) TRACER_WITH(NO_DETOUR, BIT(EVENT_RECEIVE), result, name, parameters)

enum { MOST_ROOMS = 64 };

/* Returns whether each datagram has a peer of its own. */
static bool message_begin(struct operation *operation, enum event_kind kind, int fd, int flags) {
    if (!operation_prepare(operation, fd, BIT(kind)) || (kind == EVENT_RECEIVE && flags & MSG_ERRQUEUE))
        return false;
    uint64_t began = ticks();
    enum peer peer = peer_of_socket(fd, operation->object);
    operation->kind = peer == NOT_INTERNET ? 0 : kind;
    operation_begin(operation, began);
    return peer == PEER_UNKNOWN && peer_is_udp(operation->object);
}

/* A connected TCP socket ignores the address. What a peek saw is counted when it is taken. */
static void record(struct operation *operation, uint64_t ended, ssize_t result, int flags, const void *address,
                   size_t size) {
    bool has_own_peer = peer_is_udp(operation->object) || flags & MSG_FASTOPEN;
    if (address && size && has_own_peer &&
        (result >= 0 || kernel_can_read(address, clamp(size, 0, sizeof(union peer_address)))))
        peer_rename(operation->object, address, size);
    bool peeks = operation->kind == EVENT_RECEIVE && flags & MSG_PEEK;
    operation_record(operation, ended, peeks ? -1 : result, result < 0 ? errno : 0);
}

static ssize_t message_end(struct operation *operation, ssize_t result, int flags, const void *address, size_t size) {
    if (operation->kind)
        record(operation, operation_stop(operation), result, flags, address, size);
    return result;
}

/* The kernel gives the length of the whole address, even if there was room for less. */
static size_t filled(socklen_t room, socklen_t length) {
    return length < room ? length : room;
}

/* Each message is an event, and the first has the call's duration. */
static int batch_end(struct operation *operation, int count, int flags, const struct mmsghdr *messages,
                     const socklen_t *rooms) {
    if (!operation->kind || count < 0)
        return message_end(operation, count, flags, NULL, 0);
    uint64_t ended = operation_stop(operation);
    for (int at = 0; at < count; at++) {
        struct operation each = *operation;
        const struct msghdr *header = &messages[at].msg_hdr;
        each.since = at ? 0 : each.since;
        record(&each, at ? ticks() : ended, messages[at].msg_len, flags, header->msg_name,
               rooms ? filled(rooms[clamp(at, 0, MOST_ROOMS - 1)], header->msg_namelen) : header->msg_namelen);
    }
    return count;
}

SENDER(ssize_t, send, (int fd, const void *data, size_t size, int flags)) {
    struct operation operation;
    message_begin(&operation, EVENT_SEND, fd, flags);
    return message_end(&operation, UNTRACED(send)(fd, data, size, flags), flags, NULL, 0);
}

SENDER(ssize_t, sendto, (int fd, const void *data, size_t size, int flags, const void *to, socklen_t to_size)) {
    struct operation operation;
    message_begin(&operation, EVENT_SEND, fd, flags);
    return message_end(&operation, UNTRACED(sendto)(fd, data, size, flags, to, to_size), flags, to, to_size);
}

SENDER(ssize_t, sendmsg, (int fd, const struct msghdr *header, int flags)) {
    struct operation operation;
    message_begin(&operation, EVENT_SEND, fd, flags);
    ssize_t result = UNTRACED(sendmsg)(fd, header, flags);
    bool is_valid = operation.kind && (result >= 0 || kernel_can_read(header, sizeof *header));
    return message_end(&operation, result, flags, is_valid ? header->msg_name : NULL,
                       is_valid ? header->msg_namelen : 0);
}

SENDER(int, sendmmsg, (int fd, struct mmsghdr *messages, unsigned count, int flags)) {
    struct operation operation;
    message_begin(&operation, EVENT_SEND, fd, flags);
    return batch_end(&operation, UNTRACED(sendmmsg)(fd, messages, count, flags), flags, messages, NULL);
}

/* `call` fills in `from` and `from_size`. If the program does not ask who sent a datagram, we do. */
#define RECEIVE_FROM(call)                                                                                             \
    struct operation operation;                                                                                        \
    union peer_address own_from;                                                                                       \
    socklen_t own_size = sizeof own_from;                                                                              \
    bool needs_sender = message_begin(&operation, EVENT_RECEIVE, fd, flags);                                           \
    if (needs_sender && !from)                                                                                         \
        from = &own_from, from_size = &own_size;                                                                       \
    socklen_t room = needs_sender && kernel_can_read(from_size, sizeof *from_size) ? *from_size : 0;                   \
    ssize_t result = call;                                                                                             \
    return message_end(&operation, result, flags, from, room && result >= 0 ? filled(room, *from_size) : 0)

RECEIVER(ssize_t, recvfrom, (int fd, void *data, size_t size, int flags, void *from, socklen_t *from_size)) {
    RECEIVE_FROM(UNTRACED(recvfrom)(fd, data, size, flags, from, from_size));
}

CHECKED_RECEIVER(ssize_t, __recvfrom_chk,
                 (int fd, void *data, size_t size, size_t limit, int flags, void *from, socklen_t *from_size)) {
    if (recvfrom_tracer.bypass)
        return UNTRACED(__recvfrom_chk)(fd, data, size, limit, flags, from, from_size);
    RECEIVE_FROM(UNTRACED(__recvfrom_chk)(fd, data, size, limit, flags, from, from_size));
}

/* The two are the same system call. */
RECEIVER(ssize_t, recv, (int fd, void *data, size_t size, int flags)) {
    void *from = NULL;
    socklen_t *from_size = NULL;
    RECEIVE_FROM(from ? UNTRACED(recvfrom)(fd, data, size, flags, from, from_size)
                      : UNTRACED(recv)(fd, data, size, flags));
}

CHECKED_RECEIVER(ssize_t, __recv_chk, (int fd, void *data, size_t size, size_t limit, int flags)) {
    if (recv_tracer.bypass)
        return UNTRACED(__recv_chk)(fd, data, size, limit, flags);
    void *from = NULL;
    socklen_t *from_size = NULL;
    RECEIVE_FROM(from ? UNTRACED(__recvfrom_chk)(fd, data, size, limit, flags, from, from_size)
                      : UNTRACED(__recv_chk)(fd, data, size, limit, flags));
}

RECEIVER(ssize_t, recvmsg, (int fd, struct msghdr *header, int flags)) {
    struct operation operation;
    bool needs_sender = message_begin(&operation, EVENT_RECEIVE, fd, flags);
    socklen_t room = needs_sender && kernel_can_read(header, sizeof *header) ? header->msg_namelen : 0;
    ssize_t result = UNTRACED(recvmsg)(fd, header, flags);
    bool has_sender = room && result >= 0;
    return message_end(&operation, result, flags, has_sender ? header->msg_name : NULL,
                       has_sender ? filled(room, header->msg_namelen) : 0);
}

/* The last of the rooms stands for all later messages too. */
RECEIVER(int, recvmmsg, (int fd, struct mmsghdr *messages, unsigned count, int flags, struct timespec *patience)) {
    struct operation operation;
    socklen_t rooms[MOST_ROOMS] = {0};
    if (message_begin(&operation, EVENT_RECEIVE, fd, flags) && count &&
        kernel_can_read(messages, count * sizeof *messages))
        for (unsigned at = 0; at < count; at++) {
            socklen_t *room = &rooms[clamp(at, 0, MOST_ROOMS - 1)], own = messages[at].msg_hdr.msg_namelen;
            *room = at < MOST_ROOMS ? own : filled(*room, own);
        }
    return batch_end(&operation, UNTRACED(recvmmsg)(fd, messages, count, flags, patience), flags, messages, rooms);
}
