/* A thread for each system call that loses its time limit when the thread is stopped. Each makes its call once.
 * It prints the call's name, the result, the milliseconds it took, and whether all that the job gave it is unchanged.
 */
#define _GNU_SOURCE
#include <linux/aio_abi.h>
#include <linux/io_uring.h>
#include <netinet/in.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/sem.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

enum { LIMIT_MS = 1500, EPOLL_PWAIT2 = 441, GET_EVENTS_WITH_ARGUMENT = 9 };
static const struct timespec limit = {1, 500000000};
static const struct timeval socket_limit = {1, 500000};

struct call {
    const char *name;
    long number, arguments[6];
    int option;
    pthread_t thread;
};

static double now_ms(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1e3 + time.tv_nsec / 1e6;
}

static void *make(void *argument) {
    const struct call *call = argument;
    const long *given = call->arguments;
    double began = now_ms();
    long result = call->number, a = given[0], b = given[1], c = given[2];
    register long d __asm__("r10") = given[3], e __asm__("r8") = given[4], f __asm__("r9") = given[5];
    __asm__ volatile("syscall"
                     : "+a"(result), "+D"(a), "+S"(b), "+d"(c), "+r"(d), "+r"(e), "+r"(f)
                     :
                     : "rcx", "r11", "memory");
    long after[] = {a, b, c, d, e, f};
    double took = now_ms() - began;
    struct timeval option = socket_limit;
    if (call->option)
        getsockopt(a, SOL_SOCKET, call->option, &option, &(socklen_t){sizeof option});
    int is_unchanged = !memcmp(after, given, sizeof after) && !memcmp(&option, &socket_limit, sizeof option) &&
                       limit.tv_sec * 1000 + limit.tv_nsec / 1000000 == LIMIT_MS;
    printf("%s %ld %f %d\n", call->name, result, took, is_unchanged);
    return NULL;
}

static int limited(int socket, int option) {
    setsockopt(socket, SOL_SOCKET, option, &socket_limit, sizeof socket_limit);
    return socket;
}

static int connected(int option, int *peer) {
    int pair[2];
    socketpair(AF_UNIX, SOCK_STREAM, 0, pair);
    static char filling[4096];
    while (option == SO_SNDTIMEO && send(pair[0], filling, sizeof filling, MSG_DONTWAIT) > 0)
        continue;
    *peer = pair[1];
    return limited(pair[0], option);
}

static int half_fed(void) {
    int peer, own = connected(SO_RCVTIMEO, &peer);
    send(peer, "a", 1, 0);
    return own;
}

static int listening(struct sockaddr_in *address) {
    *address = (struct sockaddr_in){.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    bind(listener, (void *)address, sizeof *address);
    listen(listener, 0);
    getsockname(listener, (void *)address, &(socklen_t){sizeof *address});
    return listener;
}

static long aio_with(int events) {
    aio_context_t context = 0;
    syscall(SYS_io_setup, 4, &context);
    struct iocb writable = {.aio_lio_opcode = IOCB_CMD_POLL, .aio_fildes = STDOUT_FILENO, .aio_buf = POLLOUT};
    syscall(SYS_io_submit, context, events, &(struct iocb *){&writable});
    return context;
}

static void *answer(void *socket) {
    usleep(1200000);
    send(*(int *)socket, "abc", 3, 0);
    return NULL;
}

int main(void) {
    static char buffer[256];
    static char large[4 << 20];
    static long no_signals;
    long out = (long)buffer, time = (long)&limit;
    int semaphore = semget(IPC_PRIVATE, 1, 0600), peer, answerer;
    int ring = syscall(SYS_io_uring_setup, 1, &(struct io_uring_params){0}), pair[2];
    socketpair(AF_UNIX, SOCK_STREAM, 0, pair);
    struct sockaddr_in idle, full;
    struct sockaddr_un busy = {AF_UNIX};
    socklen_t busy_size = sizeof busy;
    int local = socket(AF_UNIX, SOCK_STREAM, 0);
    bind(local, (void *)&busy, sizeof busy.sun_family);
    listen(local, 0);
    getsockname(local, (void *)&busy, &busy_size);
    connect(socket(AF_UNIX, SOCK_STREAM, 0), (void *)&busy, busy_size);
    struct iovec two = {buffer, 2}, one = {buffer, 1};
    struct mmsghdr all = {{.msg_iov = &two, .msg_iovlen = 1}}, each = {{.msg_iov = &one, .msg_iovlen = 1}};
    listening(&full);
    connect(socket(AF_INET, SOCK_STREAM, 0), (void *)&full, sizeof full);
    struct call calls[] = {
        {"sigtimedwait", SYS_rt_sigtimedwait, {(long)&no_signals, 0, time, 8}},
        {"nanosleep", SYS_nanosleep, {time}},
        {"semtimedop", SYS_semtimedop, {semaphore, (long)&(struct sembuf){0, -1, 0}, 1, time}},
        {"io_getevents", SYS_io_getevents, {aio_with(0), 1, 1, out, time}},
        {"io_getevents_half_done", SYS_io_getevents, {aio_with(1), 2, 2, out, time}},
        {"io_pgetevents", SYS_io_pgetevents, {aio_with(0), 1, 1, out, time}},
        {"epoll_wait", SYS_epoll_wait, {epoll_create1(0), out, 1, LIMIT_MS}},
        {"epoll_pwait2", EPOLL_PWAIT2, {epoll_create1(0), out, 1, time, (long)&no_signals, 8}},
        {"read", SYS_read, {connected(SO_RCVTIMEO, &peer), out, 1}, SO_RCVTIMEO},
        {"recv", SYS_recvfrom, {connected(SO_RCVTIMEO, &peer), out, 1}, SO_RCVTIMEO},
        {"recv_answered", SYS_recvfrom, {connected(SO_RCVTIMEO, &answerer), out, 9}, SO_RCVTIMEO},
        {"send", SYS_sendto, {connected(SO_SNDTIMEO, &peer), out, 1}, SO_SNDTIMEO},
        {"send_half_done", SYS_sendto, {limited(pair[0], SO_SNDTIMEO), (long)large, sizeof large}, SO_SNDTIMEO},
        {"io_uring_enter", SYS_io_uring_enter, {ring, 0, 1, GET_EVENTS_WITH_ARGUMENT, (long)(long[]){0, 0, time}, 24}},
        {"recvmsg_half_done", SYS_recvmsg, {half_fed(), (long)&all, MSG_WAITALL}, SO_RCVTIMEO},
        {"recvmmsg_half_done", SYS_recvmmsg, {half_fed(), (long)(struct mmsghdr[]){each, each}, 2}, SO_RCVTIMEO},
        {"unix_connect", SYS_connect, {limited(socket(AF_UNIX, SOCK_STREAM, 0), SO_SNDTIMEO), (long)&busy, busy_size}},
        {"accept", SYS_accept, {limited(listening(&idle), SO_RCVTIMEO)}, SO_RCVTIMEO},
        {"connect", SYS_connect, {limited(socket(AF_INET, SOCK_STREAM, 0), SO_SNDTIMEO), (long)&full, 16}, SO_SNDTIMEO},
    };
    size_t count = sizeof calls / sizeof *calls;
    puts("ready");
    fflush(stdout);
    getchar();
    for (size_t i = 1; i < count; i++)
        pthread_create(&calls[i].thread, NULL, make, &calls[i]);
    pthread_create(&calls[0].thread, NULL, answer, &answerer);
    make(&calls[0]);
    for (size_t i = 0; i < count; i++)
        pthread_join(calls[i].thread, NULL);
    return semctl(semaphore, 0, IPC_RMID);
}
