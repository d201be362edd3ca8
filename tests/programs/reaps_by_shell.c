/* Has `system` and `pclose` each reap a command a few times. With a second argument, other threads keep writing,
 * starting and ending meanwhile. */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static int nowhere;

static void *write_once(void *unused) {
    if (write(nowhere, "thread", 6) != 6)
        abort();
    return unused;
}

static void *keep_writing(void *by_new_threads) {
    for (pthread_t thread;;)
        if (!by_new_threads)
            write_once(NULL);
        else if (!pthread_create(&thread, NULL, write_once, NULL))
            pthread_join(thread, NULL);
    return NULL;
}

int main(int count, char **arguments) {
    pthread_t thread;
    nowhere = open("/dev/null", O_WRONLY);
    for (long i = 0; count > 2 && i < 2; i++)
        pthread_create(&thread, NULL, keep_writing, (void *)i);
    for (int i = 0; i < 5; i++)
        if (system(arguments[1]) || pclose(popen(arguments[1], "r")))
            return 1;
}
