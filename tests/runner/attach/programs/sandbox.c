/* Enters a filter that kills it for every system call but those whose numbers are its argument. Then echoes bytes. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

__attribute__((noinline)) void echo(char byte) {
    if (write(1, &byte, 1) != 1)
        abort();
}

int main(int count, char **arguments) {
    struct sock_filter steps[1024] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0)}, *step = steps + 1;
    for (char *rest = arguments[1]; *rest;) {
        *step++ = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, strtol(rest, &rest, 10), 0, 1);
        *step++ = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
    }
    *step++ = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS);
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){step - steps, steps}))
        return 1;
    for (char byte; read(0, &byte, 1) == 1;)
        echo(byte);
}
