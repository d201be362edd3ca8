/* Gives the call that its argument names a pointer to nothing, with a second thread running, and prints the error. */
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void *idle(void *unused) {
    pause();
    return unused;
}

int main(int count, char **words) {
    void *volatile nothing = (void *)8;
    char *environment[] = {"A=1", nothing, NULL};
    pthread_t thread;
    pthread_create(&thread, NULL, idle, NULL);
    if (!strcmp(words[1], "status")) {
        if (!fork())
            _exit(0);
        waitpid(-1, nothing, 0);
    } else {
        execve("/bin/true", words, !strcmp(words[1], "environment") ? nothing : environment);
    }
    printf("%d\n", errno);
}
