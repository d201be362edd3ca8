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
    if (call->number == SYS_execve)
        exec_at(AT_FDCWD, (const char *)call->arg0, (char *const *)call->arg1, (char *const *)call->arg2, 0);
    else
        exec_at(call->arg0, (const char *)call->arg1, (char *const *)call->arg2, (char *const *)call->arg3, call->arg4);
    errno = error;
}

void exec_probe_pass(struct gate_registers *registers) {
    if ((registers->number == SYS_execve || registers->number == SYS_execveat) && session_is_open())
        gate_keep_vectors(try_exec, registers);
}
