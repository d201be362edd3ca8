/* For each byte that it reads: 100 getuid calls in a thread that it has had all along, 20 getgid calls in a new one, 3
 * getpgrp calls in a child, and 10 reads of /dev/zero. Then it answers with a byte. */
#include <fcntl.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static pthread_barrier_t turn;

static void repeat(long number, int times) {
    while (times--)
        syscall(number);
}

static void *old_hand(void *unused) {
    for (;; pthread_barrier_wait(&turn)) {
        pthread_barrier_wait(&turn);
        repeat(SYS_getuid, 100);
    }
    return unused;
}

static void *newcomer(void *unused) {
    repeat(SYS_getgid, 20);
    return unused;
}

int main(void) {
    pthread_t thread;
    int zeros = open("/dev/zero", O_RDONLY);
    char byte = '\n';
    pthread_barrier_init(&turn, NULL, 2);
    pthread_create(&thread, NULL, old_hand, NULL);
    while (write(1, "\n", 1) == 1 && read(0, &byte, 1) == 1) {
        pthread_barrier_wait(&turn);
        pthread_create(&thread, NULL, newcomer, NULL);
        pthread_join(thread, NULL);
        if (fork() == 0) {
            repeat(SYS_getpgrp, 3);
            _exit(0);
        }
        wait(NULL);
        pthread_barrier_wait(&turn);
        for (int i = 0; i < 10; i++)
            if (read(zeros, &byte, 1) != 1)
                return 1;
    }
}
