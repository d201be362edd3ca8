/* Each function waits for one thing. With an argument, a thread stays in each of four for good. */
#include <fcntl.h>
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <sys/wait.h>
#include <unistd.h>

enum { WAIT_US = 50000, FILE_SIZE = 1 << 20 };

static int pipe_ends[2], sockets[2], epoll, word;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static pid_t write_later(int descriptor, int waits) {
    pid_t child = fork();
    if (!child) {
        usleep(waits * WAIT_US);
        _exit(write(descriptor, "x", 1) < 0);
    }
    return child;
}

void *for_pipe(void *starts_writer) {
    char byte;
    if (starts_writer)
        write_later(pipe_ends[1], 1);
    return (void *)read(pipe_ends[0], &byte, 1);
}

void *for_network(void *starts_writer) {
    if (starts_writer)
        write_later(sockets[1], 1);
    return (void *)(long)epoll_wait(epoll, &(struct epoll_event){0}, 1, -1);
}

void *for_lock(void *has_timeout) {
    return (void *)syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0,
                           &(struct timespec){has_timeout ? 0 : 1000, WAIT_US * 1000});
}

void *for_sleep(void *is_short) {
    return (void *)(long)nanosleep(&(struct timespec){is_short ? 0 : 1000, WAIT_US * 1000}, NULL);
}

void for_child(void) {
    waitpid(write_later(-1, 1), NULL, 0);
}

void for_timer(void) {
    int timer = timerfd_create(CLOCK_MONOTONIC, 0);
    timerfd_settime(timer, 0, &(struct itimerspec){.it_value = {0, WAIT_US * 1000}}, NULL);
    poll(&(struct pollfd){timer, POLLIN, 0}, 1, -1);
}

/* Three causes with no call of the program's own between them. */
void for_three(void) {
    struct timespec deadline;
    char byte;
    write_later(pipe_ends[1], 5);
    usleep(WAIT_US);
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += (deadline.tv_nsec += WAIT_US * 1000) / 1000000000;
    deadline.tv_nsec %= 1000000000;
    pthread_mutex_lock(&mutex);
    pthread_mutex_timedlock(&mutex, &deadline);
    word = read(pipe_ends[0], &byte, 1);
}

long for_pages(volatile char *pages) {
    struct rusage before, after;
    getrusage(RUSAGE_THREAD, &before);
    for (int at = 0; at < FILE_SIZE; at += 4096)
        (void)pages[at];
    getrusage(RUSAGE_THREAD, &after);
    return after.ru_nvcsw - before.ru_nvcsw;
}

static char *map_uncached_file(void) {
    static char bytes[FILE_SIZE];
    int file = open("paged", O_RDWR | O_CREAT, 0600);
    if (write(file, bytes, FILE_SIZE) < 0 || fsync(file) || posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED))
        _exit(1);
    char *pages = mmap(NULL, FILE_SIZE, PROT_READ, MAP_SHARED, file, 0);
    madvise(pages, FILE_SIZE, MADV_RANDOM);
    return pages;
}

int main(int count, char **arguments) {
    void *(*waits[])(void *) = {for_pipe, for_network, for_lock, for_sleep};
    int others[2];
    if (pipe(pipe_ends) || socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) || socketpair(AF_UNIX, SOCK_STREAM, 0, others))
        return 1;
    epoll = epoll_create1(0);
    epoll_ctl(epoll, EPOLL_CTL_ADD, others[0], &(struct epoll_event){.events = EPOLLIN});
    epoll_ctl(epoll, EPOLL_CTL_ADD, sockets[0], &(struct epoll_event){.events = EPOLLIN});
    for (int i = 0; i < 4; i++)
        count > 1 ? pthread_create(&(pthread_t){0}, NULL, waits[i], NULL) : (long)waits[i](arguments);
    if (count > 1) {
        puts("ready");
        fflush(stdout);
        return getchar();
    }
    for_child();
    for_timer();
    for_three();
    printf("%ld\n", for_pages(map_uncached_file()));
}
