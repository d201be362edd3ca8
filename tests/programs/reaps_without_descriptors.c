/* Each of as many workers as the argument says uses up its descriptors, reaps a busy child, and prints its own pid and
 * CPU time in microseconds. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static void work(void) {
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){3, 3});
    if (!fork()) {
        while (clock() < 30000)
            continue;
        _exit(0);
    }
    wait(NULL);
    printf("%d %ld\n", getpid(), clock());
    exit(0);
}

int main(int count, char **arguments) {
    for (int left = atoi(arguments[1]); left--; wait(NULL))
        if (!fork())
            work();
}
