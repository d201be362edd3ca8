/* The wait functions. Only a parent learns how a killed child ended, and what it used. */
#include <sys/wait.h>
#include <unistd.h>

#include "core/journal.h"
#include "libc/wrapper.h"
#include "process.h"

/* The program's own pointers are passed on, for the kernel and a sanitizer to check. */
WRAPPER(pid_t, wait4, (pid_t which, int *status_out, int options, struct rusage *usage_out)) {
    int own_status = 0, *status = status_out ?: &own_status;
    struct rusage own_usage, *usage = usage_out ?: &own_usage;
    pid_t pid = REAL(wait4)(which, status, options, usage);
    if (pid <= 0)
        return pid;
    process_notice_fork();
    if (WIFEXITED(*status) || WIFSIGNALED(*status))
        journal_reaped(pid, *status, usage);
    return pid;
}

WRAPPER(pid_t, wait3, (int *status, int options, struct rusage *usage)) {
    return wait4(-1, status, options, usage);
}

WRAPPER(pid_t, waitpid, (pid_t which, int *status, int options)) {
    return wait4(which, status, options, NULL);
}

WRAPPER(pid_t, wait, (int *status)) {
    return wait4(-1, status, 0, NULL);
}

/* The library's waitid has no place for the usage. */
WRAPPER(int, waitid, (idtype_t type, id_t which, siginfo_t *child, int options)) {
    int result = REAL(waitid)(type, which, child, options);
    if (result < 0 || !child || !child->si_pid || options & WNOWAIT)
        return result;
    if (child->si_code == CLD_EXITED)
        journal_reaped(child->si_pid, W_EXITCODE(child->si_status, 0), NULL);
    else if (child->si_code == CLD_KILLED || child->si_code == CLD_DUMPED)
        journal_reaped(child->si_pid, W_EXITCODE(0, child->si_status), NULL);
    return result;
}
