/* Link it into a program, which then hardens itself as HARDENING says, before any library's constructor runs. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

enum { SET_MDWE = 65, SHADOW_STACK_STATUS = 0x5005, UNSUPPORTED = 77 };

static void filter(uint32_t call, uint32_t action) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, action),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){sizeof rules / sizeof *rules, rules}))
        _exit(UNSUPPORTED);
}

/* Few machines have shadow stacks, so this answers for the kernel that there is one. */
static void claim_shadow_stack(int signal, siginfo_t *info, void *context) {
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    registers[REG_RAX] = registers[REG_RDI] == SHADOW_STACK_STATUS ? 0 : -EINVAL;
    if (!registers[REG_RAX])
        *(uint64_t *)registers[REG_RSI] = 1;
}

static void harden(int count, char **arguments, char **environment) {
    while (strncmp(*environment, "HARDENING=", strlen("HARDENING=")))
        environment++;
    if (strstr(*environment, "mdwe") && prctl(SET_MDWE, 1, 0, 0, 0))
        _exit(UNSUPPORTED);
    if (strstr(*environment, "no-pwrite"))
        filter(SYS_pwrite64, SECCOMP_RET_ERRNO | EPERM);
    if (strstr(*environment, "known-calls")) /* As any filter that lists what it allows. */
        filter(-1, SECCOMP_RET_KILL_PROCESS);
    if (strstr(*environment, "shadow-stack")) {
        sigaction(SIGSYS, &(struct sigaction){.sa_sigaction = claim_shadow_stack, .sa_flags = SA_SIGINFO}, NULL);
        filter(SYS_arch_prctl, SECCOMP_RET_TRAP);
    }
}

__attribute__((section(".preinit_array"), used)) static typeof(harden) *first = harden;
