/* Enters a seccomp sandbox half-way. With an argument it allows only write and exit, and otherwise all but ptrace. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

__attribute__((noinline)) void before(void) {
    write(1, "before\n", 7);
}

__attribute__((noinline)) void after(void) {
    for (volatile int turn = 0; turn < 1000000; turn++)
        continue;
    write(1, "after\n", 6);
}

int main(int count, char **arguments) {
    (void)arguments;
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_ptrace, 4, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_write, 2, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, count > 1 ? SECCOMP_RET_KILL_PROCESS : SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
    };
    struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
    before();
    struct sock_fprog hollow = {1, (void *)8};
    if (!syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, 8L) || !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &hollow))
        return 98; /* Bad pointers are only errors. */
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &filter))
        return 99;
    after();
    return 0;
}
