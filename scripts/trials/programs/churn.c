/* Starts short threads as fast as it can, and opens and closes a library, until there is a file named "enough". It
 * prints a line at its start, and ends with status 7. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { STARTERS = 4 };

static long count_leaves(int depth) {
    return depth ? count_leaves(depth - 1) + count_leaves(depth - 1) : 1;
}

static void *short_lived(void *unused) {
    FILE *file = fopen("scratch", "w");
    if (!file || fprintf(file, "%ld", count_leaves(3)) != 1 || fclose(file))
        abort();
    return unused;
}

static void *starter(void *unused) {
    for (pthread_t thread; access("enough", F_OK); pthread_join(thread, NULL))
        if (pthread_create(&thread, NULL, short_lived, NULL))
            abort();
    return unused;
}

int main(void) {
    pthread_t starters[STARTERS];
    for (int i = 0; i < STARTERS; i++)
        pthread_create(&starters[i], NULL, starter, NULL);
    for (dprintf(1, "\n"); access("enough", F_OK); usleep(1000))
        dlclose(dlopen("libm.so.6", RTLD_NOW));
    for (int i = 0; i < STARTERS; i++)
        pthread_join(starters[i], NULL);
    return 7;
}
