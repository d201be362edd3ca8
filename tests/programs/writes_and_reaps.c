/* Reaps a child that writes 10 MB, and writes 2 MB just before its own end. With an argument it first writes 1 MB on
 * a thread that ends, and pauses after that. Built with -DALONE it has no child. */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

static char block[1000000];

static void *write_megabytes(void *count) {
    int file = open("/dev/null", O_WRONLY);
    for (long written = 0; written < (long)count; written++)
        if (write(file, block, sizeof block) < 0)
            _exit(1);
    return NULL;
}

int main(int count, char **arguments) {
    (void)arguments;
    if (count > 1) {
        pthread_t thread;
        pthread_create(&thread, NULL, write_megabytes, (void *)1);
        pthread_join(thread, NULL);
        raise(SIGSTOP);
    }
#ifndef ALONE
    if (!fork())
        return write_megabytes((void *)10) != NULL;
    wait(NULL);
#endif
    write_megabytes((void *)2);
}
