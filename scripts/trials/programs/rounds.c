/* Prints a line after each call of one_round, and ends with status 7. It has a thread, a child, a file and a heap. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static unsigned descend(unsigned path, int depth) {
    if (depth == 0)
        return path * 2654435761u;
    return descend(path * 2, depth - 1) ^ descend(path * 2 + 1, depth - 1) >> 1;
}

static void *aside(void *unused) {
    descend(1, 8);
    return unused;
}

static unsigned one_round(int number) {
    pthread_t thread;
    if (number % 10 == 3 && pthread_create(&thread, NULL, aside, NULL) == 0)
        pthread_join(thread, NULL);
    if (number % 10 == 6 && fork() == 0)
        _exit(aside(NULL) != NULL);
    wait(NULL);
    FILE *file = fopen("scratch", "w");
    unsigned sum = descend(number, 7);
    for (int turn = 0; turn < 200000; turn++)
        sum = sum * 31 + turn;
    fprintf(file, "%u", sum);
    fclose(file);
    usleep(500);
    return sum;
}

int main(void) {
    for (int number = 0; number < 40; number++)
        dprintf(1, "%u\n", one_round(number));
    return 7;
}
