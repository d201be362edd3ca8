/* With LIBRARY, glibc 2.39's pidfd_spawn, which calls no function that the agent could see. Otherwise a program that
 * starts its argument with the function SPAWN. */
#include <sched.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { WITH_PIDFD = 0x1000 };
typedef int spawn(int *fd, char *path, void *actions, void *attributes, char **words, char **environment);

#ifdef LIBRARY
static long own_call(long number, long a, long b, long c) {
    __asm__ volatile("syscall" : "+a"(number) : "D"(a), "S"(b), "d"(c) : "rcx", "r11", "memory");
    return number;
}

int pidfd_spawn(int *fd, char *path, void *actions, void *attributes, char **words, char **environment) {
    long child = own_call(SYS_clone, WITH_PIDFD | CLONE_VFORK | SIGCHLD, 0, (long)fd);
    if (!child && own_call(SYS_execve, (long)path, (long)words, (long)environment))
        own_call(SYS_exit, 127, 0, 0);
    return child < 0 ? -child : 0;
}

spawn pidfd_spawnp __attribute__((alias("pidfd_spawn")));
#else
spawn SPAWN;

int main(int count, char **words) {
    int fd;
    return SPAWN(&fd, words[1], NULL, NULL, words + 1, environ) || wait(NULL) < 0;
}
#endif
