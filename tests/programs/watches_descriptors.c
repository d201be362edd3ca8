/* One thread keeps opening the lowest free descriptor, while others do all that makes a profiler open files. Prints how
 * often it got another number. */
#include <pthread.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/wait.h>
#include <unistd.h>

enum { ROUNDS = 40, THREADS = 8 };

static atomic_bool is_done;
static pthread_mutex_t locks[ROUNDS];
static int epolls[ROUNDS];
static long surprises;

static void *watch(void *lowest) {
    while (!is_done) {
        int fd = dup(0);
        surprises += fd != (long)lowest;
        close(fd);
    }
    return NULL;
}

static void *work(void *round) {
    pthread_mutex_lock(&locks[(long)round]);
    usleep(100);
    pthread_mutex_unlock(&locks[(long)round]);
    epoll_wait(epolls[(long)round], &(struct epoll_event){0}, 1, 1);
    return NULL;
}

int main(void) {
    for (int round = 0; round < ROUNDS; round++)
        epolls[round] = epoll_create1(EPOLL_CLOEXEC);
    long lowest = dup(0);
    close(lowest);
    pthread_t watcher, workers[THREADS];
    pthread_create(&watcher, NULL, watch, (void *)lowest);
    for (long round = 0; round < ROUNDS; round++) {
        for (int at = 0; at < THREADS; at++)
            pthread_create(&workers[at], NULL, work, (void *)round);
        for (int at = 0; at < THREADS; at++)
            pthread_join(workers[at], NULL);
        pid_t child;
        if (round % 4 == 0 && !posix_spawn(&child, "/bin/true", NULL, NULL, (char *[]){"true", NULL}, NULL))
            waitpid(child, NULL, 0);
    }
    is_done = 1;
    pthread_join(watcher, NULL);
    printf("%ld\n", surprises);
}
