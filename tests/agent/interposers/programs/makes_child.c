/* Makes a child in the way that its argument names. Both then call a leaf of their own, side by side. */
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CALLS = 300000 };

static volatile long parent_sum, child_sum;
static char stack[1 << 20];

__attribute__((noinline)) void parent_leaf(void) {
    parent_sum = parent_sum * 3 + 1;
}

__attribute__((noinline)) void child_leaf(void) {
    child_sum = child_sum * 5 + 1;
}

__attribute__((noinline)) int child(void *unused) {
    for (int i = 0; i < CALLS; i++)
        child_leaf();
    return 7;
}

static long bare_fork(void) {
    long result = SYS_fork;
    __asm__ volatile("syscall" : "+a"(result) : : "rcx", "r11", "memory");
    return result;
}

static long make_child(const char *way) {
    if (!strcmp(way, "clone"))
        return clone(child, stack + sizeof stack, SIGCHLD, NULL);
    if (!strcmp(way, "clone-vfork"))
        return clone(child, stack + sizeof stack, SIGCHLD | CLONE_VFORK, NULL);
    if (!strcmp(way, "clone-vm"))
        return clone(child, stack + sizeof stack, SIGCHLD | CLONE_VM, NULL);
    if (!strcmp(way, "syscall"))
        return syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
    return !strcmp(way, "assembly") ? bare_fork() : !strcmp(way, "_Fork") ? _Fork() : fork();
}

int main(int count, char **words) {
    int status = 0;
    if (!make_child(words[1]))
        _exit(child(NULL));
    for (int i = 0; i < CALLS; i++)
        parent_leaf();
    wait(&status);
    return WEXITSTATUS(status) != 7;
}
