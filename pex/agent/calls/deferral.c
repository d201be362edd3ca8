/* Putting off a signal that has interrupted a hook, until the hook has ended. */
#include "agent/calls/deferral.h"

#include "arch/gate.h"

enum { FIRST_REAL_TIME = 32, DEEPEST_HOOK = 2 * PAGE };

/* An instruction raises these. It would only raise them again, and one that is blocked kills the job. */
static const uint64_t FAULTS =
    BIT(SIGILL - 1) | BIT(SIGTRAP - 1) | BIT(SIGBUS - 1) | BIT(SIGFPE - 1) | BIT(SIGSEGV - 1) | BIT(SIGSYS - 1);

/* `hook_slot` alone may have been left behind by a handler that jumped out of a hook. */
static bool has_interrupted_hook(const struct thread *thread, const ucontext_t *context) {
    return thread->busy && thread->hook_slot && is_in_agent(context_program_counter(context)) &&
           (uintptr_t)thread->hook_slot - context_stack_pointer(context) < DEEPEST_HOOK;
}

/* Real-time signals queue, and one that is sent again would fall behind the thread's others, with their values. */
static bool could_change_order(int number, const siginfo_t *about) {
    return number >= FIRST_REAL_TIME && about->si_code != SI_TIMER && about->si_code != SI_TKILL &&
           about->si_code != SI_USER;
}

bool signal_defer(int number, siginfo_t *about, ucontext_t *context, const void *handler) {
    struct thread *thread = this_thread;
    struct kernel_action action = {0};
    /* A handler that has been reset, or that has come here by a tail call, is not the signal's. */
    if (!has_interrupted_hook(thread, context) || kernel_sigaction(number, NULL, &action) ||
        (const void *)action.handler != handler || FAULTS & BIT(number - 1))
        return false;
    bool has_details = action.flags & SA_SIGINFO;
    if (has_details && could_change_order(number, about))
        return false;
    uint64_t *resumed_mask = (uint64_t *)&context->uc_sigmask, blocked = ~FAULTS, own_mask;
    KERNEL(rt_sigprocmask, SIG_BLOCK, &blocked, &own_mask, sizeof blocked);
    pid_t pid = KERNEL(getpid), tid = KERNEL(gettid);
    if (has_details ? KERNEL(rt_tgsigqueueinfo, pid, tid, number, about) : KERNEL(tgkill, pid, tid, number)) {
        kernel_restore_signals(own_mask);
        return false;
    }
    thread->mask_before_deferral = *resumed_mask;
    thread->has_deferred = true;
    *resumed_mask |= blocked;
    return true;
}

void signal_deliver_deferred(struct thread *thread) {
    thread->has_deferred = false;
    kernel_restore_signals(thread->mask_before_deferral);
}
