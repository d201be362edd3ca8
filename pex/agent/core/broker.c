/* Asking the runner, through its socket. The kernel tells it who asks, in the terms of its own namespaces. */
#include "agent/core/broker.h"

#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

enum { PATIENCE_MS = 120000, SLICE_MS = 20, CONNECT_LATER = -2 };

bool broker_is_forbidden, listening_is_forbidden;

/* The socket lies beside the sites. Its abstract name, which is that directory's, also reaches into a changed root. */
static socklen_t find_address(struct sockaddr_un *address, bool is_abstract) {
    const char *site = session.site ?: "", *end = strrchr(site, '/');
    const char *start = end && is_abstract ? memrchr(site, '/', end - site) : site;
    if (!end || !start || end - start + sizeof "/broker" > sizeof address->sun_path)
        return 0;
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    char *last = mempcpy(address->sun_path, start, end - start);
    if (is_abstract)
        address->sun_path[0] = 0;
    else
        last = stpcpy(last, "/broker");
    return last - (char *)address;
}

/* Anybody could take an abstract name once the runner has gone. */
static bool is_trusted(long connection) {
    struct ucred peer = {.uid = -1};
    KERNEL(getsockopt, connection, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer});
    return peer.uid == 0 || peer.uid == (uid_t)KERNEL(geteuid);
}

static long connect_to(bool is_abstract) {
    struct sockaddr_un address;
    socklen_t size = find_address(&address, is_abstract);
    long connection = size ? KERNEL(socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0) : -1;
    if (connection >= 0 &&
        (KERNEL(connect, connection, &address, size) < 0 || (is_abstract && !is_trusted(connection)))) {
        KERNEL(close, connection);
        return -1;
    }
    return connection;
}

union rights {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof(int))];
};

static bool receive(long connection, struct broker_answer *answer, long *fd) {
    union rights rights = {0};
    struct msghdr message = {.msg_iov = &(struct iovec){answer, sizeof *answer}, .msg_iovlen = 1};
    if (fd) {
        message.msg_control = &rights;
        message.msg_controllen = sizeof rights;
    }
    long size = -EAGAIN;
    for (int waited = 0; size == -EAGAIN && waited < PATIENCE_MS && control.state != STOPPED; waited += SLICE_MS) {
        kernel_poll((&(struct pollfd){.fd = connection, .events = POLLIN}), 1, SLICE_MS);
        size = KERNEL(recvmsg, connection, &message, MSG_CMSG_CLOEXEC);
    }
    int passed = -ENOENT;
    if (size > 0 && rights.header.cmsg_type == SCM_RIGHTS)
        memcpy(&passed, CMSG_DATA(&rights.header), sizeof passed);
    if (fd)
        *fd = passed;
    return size == sizeof *answer;
}

void broker_admit_other_users(void) {
    struct sockaddr_un address;
    if (session_is_open() && !broker_is_forbidden && KERNEL(geteuid) == 0 && find_address(&address, false))
        kernel_chmod(address.sun_path, 0666);
}

static long connect_to_runner(void) {
    long connection = broker_is_forbidden ? -1 : connect_to(false);
    return connection >= 0 || broker_is_forbidden ? connection : connect_to(true);
}

struct question {
    struct broker_request request;
    struct broker_answer *answer;
    long *fd;
    bool is_answered;
};

static void ask(void *argument) {
    struct question *question = argument;
    long connection = connect_to_runner(), size = sizeof question->request;
    if (connection < 0)
        return;
    question->is_answered = KERNEL(sendto, connection, &question->request, size, MSG_NOSIGNAL) == size &&
                            receive(connection, question->answer, question->fd);
    KERNEL(close, connection);
}

bool broker_ask(enum broker_request_kind kind, const char *name, struct broker_answer *answer, long *fd) {
    struct question question = {{.kind = kind}, answer, fd, false};
    memcpy(question.request.name, name, strnlen(name, sizeof question.request.name - 1));
    fd ? ask(&question) : with_descriptors(ask, &question);
    return question.is_answered;
}

long broker_connect(void) {
    return has_other_threads() ? CONNECT_LATER : connect_to_runner();
}

static void hand_over_listener(void *argument) {
    long connection = (long)argument == CONNECT_LATER ? connect_to_runner() : (long)argument;
    if (connection < 0)
        return;
    struct sockaddr_un address;
    socklen_t size = find_address(&address, true);
    int listener = KERNEL(socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (KERNEL(bind, listener, &address, size) == 0 && KERNEL(listen, listener, SOMAXCONN) == 0) {
        struct broker_request request = {.kind = BROKER_LISTEN};
        union rights rights = {.header = {CMSG_LEN(sizeof listener), SOL_SOCKET, SCM_RIGHTS}};
        memcpy(CMSG_DATA(&rights.header), &listener, sizeof listener);
        struct msghdr message = {.msg_iov = &(struct iovec){&request, sizeof request},
                                 .msg_iovlen = 1,
                                 .msg_control = &rights,
                                 .msg_controllen = sizeof rights};
        if (KERNEL(sendmsg, connection, &message, MSG_NOSIGNAL) == sizeof request)
            receive(connection, &(struct broker_answer){0}, NULL);
    }
    KERNEL(close, listener);
    KERNEL(close, connection);
}

void broker_extend(long connection) {
    connection == CONNECT_LATER ? with_descriptors(hand_over_listener, (void *)connection)
                                : hand_over_listener((void *)connection);
}
