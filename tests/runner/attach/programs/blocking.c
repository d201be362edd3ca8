/* System calls that block, made once and never retried. Each returns 1 if it completed as it should.
 * They wait for `peer`, a socket or a pipe whose other end the test holds. */
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/select.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

enum { FOR_EVER_S = 1000, NAP_MS = 300, LARGE = 4 << 20 };

int in_read(int peer) {
    char byte;
    return read(peer, &byte, 1) == 1;
}

int in_recv_with_timeout(int peer) {
    char byte;
    setsockopt(peer, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){FOR_EVER_S, 0}, sizeof(struct timeval));
    return recv(peer, &byte, 1, 0) == 1;
}

int in_recv_of_all(int peer) {
    char bytes[2];
    return recv(peer, bytes, 2, MSG_WAITALL) == 2 && bytes[0] == 'a' && bytes[1] == 'x';
}

int in_recvmsg_of_all(int peer) {
    char bytes[2];
    return recvmsg(peer, &(struct msghdr){.msg_iov = &(struct iovec){bytes, 2}, .msg_iovlen = 1}, MSG_WAITALL) == 2;
}

int in_accept(int listener) {
    return accept(listener, NULL, NULL) >= 0;
}

int in_poll(int peer) {
    return poll(&(struct pollfd){peer, POLLIN, 0}, 1, FOR_EVER_S * 1000) == 1;
}

/* The mask that the call sets must not outlast it. */
int in_pselect(int peer) {
    sigset_t during, after;
    fd_set readable;
    FD_ZERO(&readable);
    FD_SET(peer, &readable);
    sigfillset(&during);
    int ready = pselect(peer + 1, &readable, NULL, NULL, &(struct timespec){FOR_EVER_S, 0}, &during);
    sigprocmask(SIG_BLOCK, NULL, &after);
    return ready == 1 && !sigismember(&after, SIGUSR2);
}

static int epoll_once(int peer, int timeout_ms) {
    struct epoll_event event = {.events = EPOLLIN};
    int poller = epoll_create1(0);
    epoll_ctl(poller, EPOLL_CTL_ADD, peer, &event);
    int ready = epoll_wait(poller, &event, 1, timeout_ms);
    close(poller);
    return ready;
}

int in_epoll_wait(int peer) {
    return epoll_once(peer, -1) == 1;
}

static long now_ms(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000 + time.tv_nsec / 1000000;
}

/* A wait with a time limit is made again and again, so that the attach falls in one however long it takes to come. */
#define NAPS(name, nap)                                                                                                \
    int name(int peer) {                                                                                               \
        while (!poll(&(struct pollfd){peer, POLLIN, 0}, 1, 0)) {                                                       \
            long began = now_ms();                                                                                     \
            if ((nap) != 0 || now_ms() - began < NAP_MS - 10)                                                          \
                return 0;                                                                                              \
        }                                                                                                              \
        return 1;                                                                                                      \
    }

NAPS(in_nanosleep, nanosleep(&(struct timespec){0, NAP_MS * 1000000}, NULL))
NAPS(in_sleep, sleep(1))
NAPS(in_timed_poll, poll(NULL, 0, NAP_MS))
NAPS(in_timed_epoll_wait, epoll_once(STDIN_FILENO, NAP_MS))

static char *counting_bytes(void) {
    char *bytes = malloc(LARGE);
    for (int i = 0; i < LARGE; i++)
        bytes[i] = i % 251;
    return bytes;
}

int in_write(int peer) {
    return write(peer, counting_bytes(), LARGE) == LARGE;
}

static struct iovec *three_pieces(void) {
    static struct iovec pieces[3];
    char *bytes = counting_bytes();
    pieces[0] = (struct iovec){bytes, 1000};
    pieces[1] = (struct iovec){bytes + 1000, LARGE - 3000};
    pieces[2] = (struct iovec){bytes + LARGE - 2000, 2000};
    return pieces;
}

int in_writev(int peer) {
    return writev(peer, three_pieces(), 3) == LARGE;
}

int in_send(int peer) {
    return send(peer, counting_bytes(), LARGE, 0) == LARGE;
}

int in_sendmsg(int peer) {
    return sendmsg(peer, &(struct msghdr){.msg_iov = three_pieces(), .msg_iovlen = 3}, 0) == LARGE;
}

int in_sendfile(int peer) {
    int file = memfd_create("bytes", 0);
    return in_write(file) && sendfile(peer, file, &(off_t){0}, LARGE) == LARGE;
}
