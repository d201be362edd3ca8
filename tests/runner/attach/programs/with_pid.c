/* Runs its other arguments as a process whose pid is the first. */
#include <linux/sched.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int count, char **arguments) {
    pid_t pid = count > 2 ? atoi(arguments[1]) : 0;
    struct clone_args request = {.exit_signal = SIGCHLD, .set_tid = (uintptr_t)&pid, .set_tid_size = 1};
    if (syscall(SYS_clone3, &request, sizeof request) == 0)
        execv(arguments[2], arguments + 2);
    return wait(NULL) != pid;
}
