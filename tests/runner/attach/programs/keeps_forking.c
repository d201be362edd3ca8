/* Forks 20 workers as an attach goes on, quickly at first and then ever more slowly. Once its input is closed, each
 * calls `work` 100 times and loads a library. It prints how many of them failed. */
#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile int sum;

__attribute__((noinline)) void work(void) {
    sum += 3;
    sum *= 5;
}

static int be_worker(void) {
    char byte;
    while (read(0, &byte, 1) > 0)
        continue;
    for (int i = 0; i < 100; i++)
        work();
    return !dlopen("libm.so.6", RTLD_NOW);
}

/* Whether the thread that loads the agent has been started. */
static int has_third_thread(void) {
    char text[4096] = "";
    int threads = 1;
    FILE *status = fopen("/proc/self/status", "r");
    while (fgets(text, sizeof text, status))
        sscanf(text, "Threads: %d", &threads);
    fclose(status);
    return threads > 2;
}

/* On a thread of its own, as the first is held while it is borrowed. Where it may, it preempts the loading thread. */
static void *fork_workers(void *unused) {
    sched_setscheduler(0, SCHED_FIFO | SCHED_RESET_ON_FORK, &(struct sched_param){1});
    while (!has_third_thread())
        usleep(200);
    for (useconds_t workers = 0, pause = 30; workers < 20; workers++, pause += pause / 3) {
        if (!fork())
            _exit(be_worker());
        usleep(pause);
    }
    return unused;
}

int main(void) {
    int failures = 0, status;
    pthread_t forker;
    pthread_create(&forker, NULL, fork_workers, NULL);
    pthread_join(forker, NULL);
    puts("forked");
    fflush(stdout);
    while (wait(&status) > 0)
        failures += status != 0;
    printf("%d failed\n", failures);
}
