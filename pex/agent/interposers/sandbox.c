/* Entering a sandbox. If it would punish a system call or an instruction of the agent's, the agent leaves first. */
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/prctl.h>
#include <linux/seccomp.h>

#include "agent/calls/stats.h"
#include "agent/calls/time/overhead.h"
#include "agent/core/broker.h"
#include "agent/core/journal.h"
#include "agent/events/io/operation.h"
#include "agent/events/locks/futexes.h"
#include "agent/heap/ledger.h"
#include "agent/heap/mappings.h"
#include "agent/interposers/interposer.h"
#include "agent/interposers/io/io.h"
#include "agent/interposers/namespaces.h"
#include "agent/interposers/process/exec.h"
#include "agent/process.h"
#include "agent/waits/waits.h"
#include "runtimes/agent.h"

/* clang-format off */
#define OF_AGENT \
    ARCH_AGENT_CALLS, SYS_clock_gettime, SYS_close, SYS_fchmod, SYS_fcntl, SYS_fstat, SYS_ftruncate, SYS_geteuid, \
    SYS_getpid, SYS_getppid, SYS_getrlimit, SYS_getrusage, SYS_gettid, SYS_getuid, SYS_getxattr, SYS_madvise, SYS_mmap, \
    SYS_mprotect, SYS_munmap, SYS_nanosleep, SYS_openat, SYS_prctl, SYS_pread64, SYS_read, \
    SYS_rt_sigprocmask, SYS_sched_yield, SYS_sigaltstack, SYS_tgkill, SYS_unlinkat, SYS_wait4, \
    SYS_write, SYS_fallocate, SYS_flock, SYS_rt_sigaction, SYS_timer_create, SYS_timer_delete, SYS_timer_settime, \
    SYS_futex, SYS_mremap, SYS_munlock, SYS_getegid, SYS_statfs, SYS_rt_tgsigqueueinfo, SYS_pwrite64, \
    SYS_waitid, SYS_getdents64, SYS_getgid
/* A job can do without the broker and the orphans' mark. SYS_execve, SYS_execveat and SYS_mlock2 are made only for the
 * program. */
#define OF_BROKER SYS_socket, SYS_connect, SYS_getsockopt, SYS_sendto, SYS_recvmsg, SYS_prlimit64, ARCH_BROKER_CALLS
#define OF_LISTENING SYS_bind, SYS_listen, SYS_sendmsg
#define OF_OWN_DESCRIPTORS SYS_clone, SYS_close_range, SYS_exit
/* clang-format on */

static const int AGENT_CALLS[] = {OF_AGENT}, BROKER_CALLS[] = {OF_BROKER}, LISTENING_CALLS[] = {OF_LISTENING};
static const int OWN_DESCRIPTOR_CALLS[] = {OF_OWN_DESCRIPTORS};
/* For process/attach/seccomp.py. The agent knows nothing of a filter that was there before it. */
EXPORTED const int pex_system_calls[] = {OF_AGENT,        OF_BROKER, OF_LISTENING, OF_OWN_DESCRIPTORS, SYS_getsockname,
                                         SYS_getpeername, -1};

static bool jumps(const struct sock_filter *step, uint32_t value) {
    switch (BPF_OP(step->code)) {
    case BPF_JEQ:
        return value == step->k;
    case BPF_JGT:
        return value > step->k;
    case BPF_JGE:
        return value >= step->k;
    default:
        return value & step->k;
    }
}

/* Whether the filter lets the call through on its number alone. One that looks at the arguments might not. */
static bool allows(const struct sock_fprog *filter, int number) {
    uint32_t value = 0;
    for (size_t at = 0; at < filter->len; at++) {
        const struct sock_filter *step = &filter->filter[at];
        if (step->code == (BPF_RET | BPF_K))
            return (step->k & SECCOMP_RET_ACTION_FULL) == SECCOMP_RET_ALLOW;
        if (step->code == (BPF_LD | BPF_W | BPF_ABS) && step->k <= offsetof(struct seccomp_data, arch))
            value = step->k ? SECCOMP_ARCH : (uint32_t)number;
        else if (step->code == (BPF_JMP | BPF_JA))
            at += step->k;
        else if (BPF_CLASS(step->code) == BPF_JMP && BPF_SRC(step->code) == BPF_K)
            at += jumps(step, value) ? step->jt : step->jf;
        else
            break;
    }
    return false;
}

static bool allows_all(const struct sock_fprog *filter, const int *numbers, size_t count) {
    while (filter && count && allows(filter, numbers[count - 1]))
        count--;
    return !count;
}

static __attribute__((noinline)) void leave(const char *why) {
    if (!session_is_open() || KERNEL(getpid) != session.pid)
        return;
    int error = errno;
    journal_lost_calls(why);
    clock_note_end();
    session_close();
    ledger_stop();
    struct hold hold = thread_hold(this_thread);
    runtimes_unhook_lock_free();
    stats_end();
    thread_release(this_thread, (struct hold){NO_EPOCH, hold.busy});
    errno = error;
}

/* `filter` is NULL for strict mode. */
static __attribute__((noinline)) void before_sandbox(const struct sock_fprog *filter) {
    if (session_is_open())
        overhead_refuse_profiles();
    broker_is_forbidden |= KERNEL(getpid) == session.pid && !allows_all(filter, BROKER_CALLS, COUNT_OF(BROKER_CALLS));
    listening_is_forbidden |= !allows_all(filter, LISTENING_CALLS, COUNT_OF(LISTENING_CALLS));
    if (session_is_open() && !allows_all(filter, OWN_DESCRIPTOR_CALLS, COUNT_OF(OWN_DESCRIPTOR_CALLS)))
        control.has_strict_sandbox = true;
    bool suits_trace =
        !(trace_kinds & NETWORK_KINDS) || (filter && allows(filter, SYS_getsockopt) && allows(filter, SYS_getsockname));
    socket_names_are_forbidden |= !filter || !allows(filter, SYS_getsockname) || !allows(filter, SYS_getpeername);
    bool suits_svc = !(session.options & COUNT_SYSTEM_CALLS) || (filter && allows(filter, SYS_process_vm_readv));
    bool is_safe = allows_all(filter, AGENT_CALLS, COUNT_OF(AGENT_CALLS)) && suits_trace && suits_svc;
    if (!is_safe)
        leave("entered a seccomp sandbox that would not allow pex's system calls. Its later calls are missing.");
}

/* Libraries pass a bad pointer, or flags that make no sense, to learn what the kernel supports. Once the agent has
 * left, even trying the pointer could be punished. */
static void before_filter(long address) {
    const struct sock_fprog *filter = (void *)address;
    if (session_is_open() && kernel_can_read(filter, sizeof *filter) &&
        kernel_can_read(filter->filter, filter->len * sizeof *filter->filter))
        before_sandbox(filter);
}

/* Apart, as an array in the caller would rule out its tail call. */
static __attribute__((noinline)) void note_call(long number, long a, long b, long c, long d, long e) {
    waits_note_call(BY_SYSTEM_CALL, (long[]){number, a, b, c, d, e});
}

/* prctl and syscall are declared with all their possible arguments, which makes passing them on a tail call. A raw
 * clone or vfork could not return through a frame of ours. */

INTERPOSER(int, prctl, (int option, long a, long b, long c, long d)) {
    if (option == PR_SET_SECCOMP)
        a == SECCOMP_MODE_STRICT ? before_sandbox(NULL) : before_filter(b);
    else if (option == PR_SET_TSC && a == PR_TSC_SIGSEGV)
        leave("turned off the time stamp counter, which is pex's clock. Its later calls are missing.");
    else if (option == PR_SET_NAME && area_is_mapped() && session_is_open() && kernel_can_read((void *)a, 1))
        thread_renamed(KERNEL(gettid), (const char *)a);
    return REAL(prctl)(option, a, b, c, d);
}

INTERPOSER(long, syscall, (long number, long a, long b, long c, long d, long e, long f)) {
    if (unlikely(number == SYS_seccomp)) {
        if ((unsigned)a == SECCOMP_SET_MODE_FILTER)
            before_filter(c);
        else if ((unsigned)a == SECCOMP_SET_MODE_STRICT && !(unsigned)b)
            before_sandbox(NULL);
    }
    if (unlikely(number == SYS_setns))
        kernel_tick_forget();
    if (unlikely(namespaces_want_call(number, a, b)))
        return namespaces_call(REAL(syscall), number, a, b, c, d, e);
    if (unlikely(number == SYS_execve))
        return exec_at(AT_FDCWD, (const char *)a, (char *const *)b, (char *const *)c, 0);
    if (unlikely(number == SYS_execveat))
        return exec_at(a, (const char *)b, (char *const *)c, (char *const *)d, e);
    if (unlikely(number == SYS_exit_group || (number == SYS_exit && is_single_threaded())))
        process_exiting(a);
    note_call(number, a, b, c, d, e);
    if (mapping_call_is_wanted(number))
        return mapping_call(REAL(syscall), number, a, b, c, d, e, f);
    if (futex_is_wanted(number))
        return futex_call(REAL(syscall), a, b, c, d, e, f);
    if (raw_io_is_wanted(number))
        return raw_io_call(REAL(syscall), number, a, b, c, d, e, f);
    return REAL(syscall)(number, a, b, c, d, e, f);
}
