/* Four threads make 500 getuid calls each, three forked children 100 getgid calls each, and a vfork child 7 of getpgrp.
 * Then it runs a command through `system`. */
#include <pthread.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static void repeat(long number, int times) {
    while (times--)
        syscall(number);
}

static void *work(void *unused) {
    repeat(SYS_getuid, 500);
    return unused;
}

int main(void) {
    pthread_t threads[4];
    for (int i = 0; i < 4; i++)
        pthread_create(&threads[i], NULL, work, NULL);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
    for (int i = 0; i < 3; i++) {
        if (fork() == 0) {
            repeat(SYS_getgid, 100);
            _exit(5);
        }
        wait(NULL);
    }
    if (vfork() == 0) {
        repeat(SYS_getpgrp, 7);
        execl("/bin/true", "true", NULL);
        _exit(1);
    }
    wait(NULL);
    return system("true");
}
