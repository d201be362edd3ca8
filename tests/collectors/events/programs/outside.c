/* Does what its arguments say, in turn, each in a function of its own. At the end it prints the kernel's counts. */
#define _GNU_SOURCE 1
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noinline))

enum { PAGE = 4096 };

static volatile long sink;

APART void burns(long ms) {
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    for (long until = used.tv_sec * 1000 + used.tv_nsec / 1000000 + ms;
         used.tv_sec * 1000 + used.tv_nsec / 1000000 < until; clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used))
        for (int turn = 0; turn < 500000; turn++)
            sink++;
}

APART void touches(volatile char *page) {
    *page = 1;
}

APART void rests(void) {
    sink++;
}

APART void faults(long count) {
    char *pages = mmap(NULL, count * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(pages, count * PAGE, MADV_NOHUGEPAGE);
    for (long page = 0; page < count; page++) {
        touches(pages + page * PAGE);
        rests();
    }
    fprintf(stderr, "pages %lu\n", (unsigned long)pages);
}

APART void refaults(long count) {
    enum { PAGES = 100 };
    volatile char *pages = mmap(NULL, PAGES * PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (long page = 0; page < count; page++) {
        if (page % PAGES == 0)
            madvise((void *)pages, PAGES * PAGE, MADV_DONTNEED);
        sink += pages[page % PAGES * PAGE];
    }
}

APART void naps(long count) {
    while (count--)
        nanosleep(&(struct timespec){0, 2000000}, NULL);
    sink++;
}

APART void *works(void *count) {
    pthread_setname_np(pthread_self(), "worker");
    naps((long)count);
    return NULL;
}

int main(int count, char **arguments) {
    for (int at = 1; at + 1 < count; at += 2) {
        const char *order = arguments[at];
        long amount = atol(arguments[at + 1]);
        pthread_t thread;
        if (!strcmp(order, "burn"))
            burns(amount);
        if (!strcmp(order, "fault"))
            faults(amount);
        if (!strcmp(order, "refault"))
            refaults(amount);
        if (!strcmp(order, "nap"))
            naps(amount);
        if (!strcmp(order, "thread") && !pthread_create(&thread, NULL, works, (void *)amount))
            pthread_join(thread, NULL);
        if (!strcmp(order, "fork") && (fork() ? wait(NULL) < 0 : (naps(amount), 1)))
            _exit(7);
        if (!strcmp(order, "exec"))
            execv(arguments[at + 1], arguments + at + 1);
        if (!strcmp(order, "await") && read(open(arguments[at + 1], O_RDONLY), &amount, 1) < 0)
            return 1;
        if (!strcmp(order, "signal") && kill(getppid(), amount))
            return 1;
    }
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    fprintf(stderr, "faults %ld\nblocked %ld\npreempted %ld\n", usage.ru_minflt + usage.ru_majflt, usage.ru_nvcsw,
            usage.ru_nivcsw);
}
