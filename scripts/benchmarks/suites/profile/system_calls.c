/* Makes cheap system calls, and prints the seconds of each turn as JSON. Arguments: TURNS CALLS. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec * 1e-9;
}

__attribute__((noinline)) static double turn(long calls) {
    double start = now();
    while (calls--)
        getppid();
    return now() - start;
}

int main(int count, char **arguments) {
    if (count != 3)
        return 2;
    for (int done = 0; done < atoi(arguments[1]); done++)
        printf("%c%.9f", done ? ',' : '[', turn(atol(arguments[2])));
    puts("]");
}
