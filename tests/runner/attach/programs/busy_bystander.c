/* The first thread waits while another spins. SIGUSR1 ends it, with status 0 if the first thread took the signal. */
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

static volatile int is_spinning;

static void end(int number) {
    _exit(gettid() != getpid());
}

static void *spin(void *unused) {
    for (;;)
        is_spinning = 1;
}

int main(void) {
    pthread_t thread;
    signal(SIGUSR1, end);
    pthread_create(&thread, NULL, spin, NULL);
    while (!is_spinning)
        usleep(1000);
    write(STDOUT_FILENO, "\n", 1);
    pause();
}
