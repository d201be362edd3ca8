/* Does what its arguments say, or with none what the lines of its input say, and answers each of those.
 *
 * A word such as `first:50` burns that many milliseconds of CPU time in the function of that name. */
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noinline))

static double cpu_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

#define BURNER(name)                                                                                                   \
    APART void name(long ms) {                                                                                         \
        for (double end = cpu_ms() + ms; cpu_ms() < end;)                                                              \
            for (volatile int turn = 0; turn < 50000; turn++) {                                                        \
            }                                                                                                          \
    }

BURNER(first)
BURNER(second)
BURNER(third)

static void *work(void *ms) {
    pthread_setname_np(pthread_self(), "worker");
    second((long)ms);
    return NULL;
}

/* A signal that has a handler would cut these calls short. */
static void *nap(void *times) {
    for (long left = (long)times; left--; third(1))
        if (poll(NULL, 0, 1) || nanosleep(&(struct timespec){0, 100000}, NULL))
            perror("nap");
    return NULL;
}

/* Each path has a stack of its own, 100 frames deep. */
APART static void wander(unsigned path, int depth) {
    if (!depth)
        third(1);
    else if (path & 1)
        wander(path / 2, depth - 1);
    else
        wander(path / 2, depth - 1), cpu_ms();
}

static void *become(void *arguments) {
    second(100);
    execv(*(char **)arguments, arguments);
    return NULL;
}

static void in_thread(void *(*task)(void *), long number) {
    pthread_t thread;
    pthread_create(&thread, NULL, task, (void *)number);
    pthread_join(thread, NULL);
}

static void obey(char *order, char **rest) {
    char *word = strsep(&order, ":\n");
    long number = order ? atol(order) : 0;
    if (!strcmp(word, "first")) {
        first(number);
    } else if (!strcmp(word, "second")) {
        second(number);
    } else if (!strcmp(word, "third")) {
        third(number);
    } else if (!strcmp(word, "thread")) {
        in_thread(work, number);
    } else if (!strcmp(word, "nap")) {
        in_thread(nap, number);
    } else if (!strcmp(word, "wander")) {
        while (number--)
            wander(number, 100);
    } else if (!strcmp(word, "sleep")) {
        usleep(1000 * number);
    } else if (!strcmp(word, "fork")) {
        if (!fork())
            second(number), exit(0);
        wait(NULL);
    } else if (!strcmp(word, "idle")) {
        int lifeline[2];
        for (pipe(lifeline); number--;)
            if (!fork())
                close(lifeline[1]), _exit(read(lifeline[0], word, 1));
    } else if (!strcmp(word, "fill")) {
        for (FILE *file = fopen(*rest, "w"); fputs("filler", file) != EOF;) {
        }
    } else if (!strcmp(word, "exec")) {
        execv(*rest, rest);
    } else if (!strcmp(word, "thread-exec")) {
        in_thread(become, (long)rest);
    } else if (!strcmp(word, "raise")) {
        raise(number);
    } else if (!strcmp(word, "exit")) {
        exit(number);
    }
}

int main(int count, char **arguments) {
    for (int at = 1; at < count; at++)
        obey(arguments[at], arguments + at + 1);
    for (char line[64]; count == 1 && fgets(line, sizeof line, stdin); fflush(stdout)) {
        obey(line, NULL);
        printf("%d\n", getpid());
    }
}
