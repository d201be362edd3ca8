/* Holds known amounts in stages. The first argument chooses what it does. */
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define APART __attribute__((noinline))

static void *volatile kept;

static APART void leak(size_t size) {
    kept = malloc(size); /* The leak. */
}

static APART void spike(size_t size) {
    kept = malloc(size);
    usleep(30000);
    free(kept);
}

static APART void before_exec(void) {
    kept = malloc(3000000);
}

static void child(void (*work)(size_t), size_t size) {
    if (fork() == 0) {
        work(size);
        _exit(0);
    }
    wait(NULL);
}

static APART void early(size_t size) {
    kept = malloc(size);
    usleep(30000);
}

int main(int count, char **arguments) {
    int number = count > 2 ? atoi(arguments[2]) : 0;
    char byte;
    if (!strcmp(arguments[1], "exec")) {
        before_exec();
        execl(arguments[0], arguments[0], "last", NULL);
    } else if (!strcmp(arguments[1], "last")) {
        leak(500);
    } else if (!strcmp(arguments[1], "steady")) {
        for (int step = 0; step < number; step++, usleep(1000))
            leak(1000);
    } else { /* One large child and many small ones, and after a pause a peak of its own of so many bytes. */
        child(early, 4000000);
        for (int made = 0; made < 200; made++)
            child(leak, 100);
        if (write(1, "\n", 1) != 1 || read(0, &byte, 1) < 0)
            return 1;
        spike(number);
    }
    return 0;
}
