/* Putting off a signal that has interrupted a hook, until the hook has ended.
 *
 * A handler may make any number of calls, jump out, or switch to another stack, and none of that is safe while the
 * thread's state is half changed. So before the handler has done anything, the signal is sent to the thread again, and
 * the interrupted hook goes on with signals blocked. To the program, the signal merely came a few microseconds later.
 */
#pragma once

#include "agent/calls/thread.h"
#include "arch/signals.h"

/* Takes the arguments of a handler that the kernel has just called at `handler`. If it returns true, the handler must
 * return at once. */
bool signal_defer(int number, siginfo_t *about, ucontext_t *context, const void *handler);
/* Lets the deferred signal in. */
void signal_deliver_deferred(struct thread *thread);

/* Ends what setting `hook_slot` began. Call it last, when the thread is no longer held. */
HOT void thread_leave_hook(struct thread *thread) {
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    thread->hook_slot = NULL;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    if (unlikely(thread->has_deferred))
        signal_deliver_deferred(thread);
}
