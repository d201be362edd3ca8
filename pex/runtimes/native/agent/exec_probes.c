/* Following an exec that a program makes with a `syscall` instruction of its own. */
#include "runtimes/native/agent/exec_probes.h"

#include <errno.h>
#include <fcntl.h>

#include "agent/core/session.h"
#include "agent/interposers/process/exec.h"

/* If it fails, the program's own instruction comes next, and fails in the same way. */
static void try_exec(void *argument) {
    const struct gate_registers *call = argument;
    int error = errno;
    if (call->rax == SYS_execve)
        exec_at(AT_FDCWD, (const char *)call->rdi, (char *const *)call->rsi, (char *const *)call->rdx, 0);
    else
        exec_at(call->rdi, (const char *)call->rsi, (char *const *)call->rdx, (char *const *)call->r10, call->r8);
    errno = error;
}

void exec_site_pass(struct gate_registers *registers) {
    if ((registers->rax == SYS_execve || registers->rax == SYS_execveat) && session_is_open())
        gate_keep_vectors(try_exec, registers);
}
