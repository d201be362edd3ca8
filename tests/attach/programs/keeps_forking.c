/* Forks argv[2] workers as an attach goes on, argv[1] microseconds apart at first and then ever more slowly.
 * Once its input is closed, each calls `work` 100 times and loads a library. It prints how many of them failed. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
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
static int has_second_thread(void) {
    char text[4096] = "";
    int threads = 1;
    FILE *status = fopen("/proc/self/status", "r");
    while (fgets(text, sizeof text, status))
        sscanf(text, "Threads: %d", &threads);
    fclose(status);
    return threads > 1;
}

int main(int count, char **arguments) {
    int workers = 0, failures = 0, status;
    if (count < 3)
        return 2;
    while (!has_second_thread())
        usleep(50);
    for (useconds_t pause = atoi(arguments[1]); workers < atoi(arguments[2]); workers++, pause += pause / 3) {
        if (!fork())
            return be_worker();
        usleep(pause);
    }
    puts("forked");
    fflush(stdout);
    while (wait(&status) > 0)
        failures += status != 0;
    printf("%d failed\n", failures);
}
