/* The native hooks. Nothing here may touch a vector register or errno, except through `own_stack_run`. */
#include "runtimes/native/agent/hook.h"

#include <signal.h>

#include "agent/calls/deferral.h"
#include "agent/core/own_stack.h"
#include "runtimes/native/agent/exec_probes.h"
#include "runtimes/native/agent/native.h"
#include "runtimes/native/agent/returns.h"

/* Tail calls are shown as calls, as the source has them. An endless chain of them must not make an endless stack. */
enum { LONGEST_TAIL_CHAIN = 8 };
/* The C library lets no program block this signal, so where it is blocked the agent has done that. */
enum { SIGNAL_OF_LIBC = 32 };

_Static_assert(FROM_NATIVE + HOOK_PART == FROM_NATIVE_PART && FROM_NATIVE + HOOK_IMPORT == FROM_IMPORT,
               "A frame's origin is worked out from its hook's kind.");

HOT bool is_native(const struct frame *frame) {
    return frame->origin != FROM_MANAGED;
}

HOT void hold(struct thread *thread, const void *slot) {
    thread->hook_slot = slot;
    thread->busy = true;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

static void count_without_time(struct thread *thread, struct interrupting noted) {
    if (!noted.hook->procedure || !noted.hook->procedure->published)
        own_stack_run(native_name, noted.hook);
    struct procedure *procedure = noted.hook->procedure;
    while (noted.calls-- && thread->counting && calls_want(thread, procedure) &&
           calls_push(thread, procedure, NULL, true)) {
        trace_call(thread, EVENT_CALL, NULL);
        calls_close(thread, EVENT_RETURN);
    }
}

/* A signal handler that ran in the middle of a hook could only leave word of its calls. No other may come meanwhile,
 * as it could jump out. */
static __attribute__((noinline)) void count_interrupting_calls(struct thread *thread) {
    uint64_t blocked = kernel_block_signals();
    while (thread->interrupting_count)
        count_without_time(thread, thread->interrupting[--thread->interrupting_count]);
    kernel_restore_signals(blocked);
}

HOT void release(struct thread *thread) {
    if (unlikely(thread->interrupting_count))
        count_interrupting_calls(thread);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    thread->busy = false;
    thread_leave_hook(thread);
}

void native_end_interruptions(struct thread *thread) {
    hold(thread, __builtin_frame_address(0));
    release(thread);
}

static void lose_interrupting_call(void) {
    __atomic_add_fetch(&control.lost_calls, 1, __ATOMIC_RELAXED);
    session_report(TROUBLE_INTERRUPTED);
}

/* Whether the handler that last interrupted the agent is still running: its signal is then blocked, but not all are. */
static bool is_in_handler(struct thread *thread) {
    uint64_t blocked = 0;
    if (thread->interrupting_signal)
        KERNEL(rt_sigprocmask, SIG_BLOCK, NULL, &blocked, sizeof blocked);
    if (thread->interrupting_signal && !(blocked & BIT(thread->interrupting_signal - 1)))
        thread->interrupting_signal = 0;
    return thread->interrupting_signal && !(blocked & BIT(SIGNAL_OF_LIBC - 1));
}

static void note_interrupting_call(struct thread *thread, struct hook *hook) {
    if (((!thread->hook_slot || thread->calling_out) && !is_in_handler(thread)) || !session_is_collecting())
        return; /* The agent itself makes this call. */
    struct interrupting *noted = thread->interrupting, *end = noted + thread->interrupting_count;
    while (noted < end && noted->hook != hook)
        noted++;
    if (noted < end)
        noted->calls++;
    else if (thread->interrupting_count < COUNT_OF(thread->interrupting))
        thread->interrupting[thread->interrupting_count++] = (struct interrupting){hook, 1};
    else
        lose_interrupting_call();
}

/* Closes the frames that an exception or a longjmp has passed over: those whose return address lay at or below `slot`.
 * A signal stack can be anywhere, so frames on it are judged apart. One at `returned` has ended in the usual way. */
static __attribute__((noinline)) void close_dead_frames(struct thread *thread, const void *slot, const void *returned) {
    uint64_t began = ticks();
    stack_t signal_stack = {0};
    KERNEL(sigaltstack, NULL, &signal_stack);
    clock_exclude(thread, began);
    clock_charge(thread);
    bool in_handler = (uintptr_t)slot - (uintptr_t)signal_stack.ss_sp < signal_stack.ss_size;
    bool has_unwound = thread->top->exit == EXIT_UNWINDS;
    while (is_native(thread->top)) {
        const void *mark = thread->top->mark;
        bool of_handler = (uintptr_t)mark - (uintptr_t)signal_stack.ss_sp < signal_stack.ss_size;
        if (of_handler == in_handler ? mark > slot : in_handler)
            break;
        /* A function with no stub can return unseen, where there was no room for a probe. */
        bool has_returned = thread->top->exit == EXIT_BY_STUB ? mark == returned : !has_unwound;
        calls_close(thread, thread->top->adopted || has_returned ? EVENT_RETURN : EVENT_EXCEPTION);
    }
}

/* The slow way in: returns the thread, not yet held, if it is to count. */
static __attribute__((noinline)) struct thread *catch_up(void) {
    if (unlikely(this_thread->hook_is_parked)) {
        /* This context was about to hold the thread when it was switched out, and has let go of another's hold. */
        hold(this_thread, __builtin_frame_address(0));
        return NULL;
    }
    for (;;) {
        uint32_t epoch = control.epoch;
        if (native_has_news(this_thread))
            own_stack_run(native_catch_up, NULL);
        if (thread_is_current(this_thread))
            return this_thread;
        if (epoch == control.epoch)
            return NULL;
    }
}

/* Whoever ends the session waits only for threads that are held, so the state is checked once the thread is. */
HOT bool hold_if_current(struct thread *thread, const void *slot) {
    hold(thread, slot);
    if (likely(thread_is_current(thread)))
        return true;
    release(thread);
    return false;
}

/* Returns the thread, held, if it is to count. A change of state at any moment must not lose it the event. */
HOT struct thread *hold_to_count(struct thread *thread, const void *slot) {
    while (unlikely(!thread_is_current(thread) || !hold_if_current(thread, slot)))
        if (!(thread = catch_up()))
            break;
    return thread;
}

struct thread *native_hold(const void *slot) {
    struct thread *thread = this_thread;
    if (thread->busy || !(thread = hold_to_count(thread, slot)))
        return NULL;
    if (is_native(thread->top) && thread->top->mark <= slot)
        close_dead_frames(thread, slot, slot);
    return thread;
}

void native_release(struct thread *thread) {
    release(thread);
}

static __attribute__((noinline)) void make_way_for_tail_call(struct thread *thread, const void **slot) {
    if (is_native(thread->top) && thread->top->mark < (void *)slot)
        close_dead_frames(thread, slot - 1, NULL);
    if (thread->top - thread->base >= LONGEST_TAIL_CHAIN && thread->top[1 - LONGEST_TAIL_CHAIN].mark == slot)
        calls_leave(thread);
}

/* Anything but an ordinary function or import. Returns whether the call is to be counted. */
static __attribute__((noinline)) bool enter_special(struct thread *thread, const struct hook *hook, const void **slot) {
    if (hook_kind(hook) == HOOK_PART)
        return thread->top->procedure != hook->procedure || thread->top->origin == FROM_NATIVE_PART;
    if (hook_kind(hook) == HOOK_VFORK) {
        thread->has_vforked = true;
        gaps_time_all(thread); /* Only a reading can tell the child's time from the thread's. */
    }
    if (hook_kind(hook) >= HOOK_SEES_CALLER && is_native(thread->top) && thread->top->mark == slot)
        close_dead_frames(thread, slot, slot);
    return true;
}

HOT const void *count_call(struct thread *thread, struct hook *hook, const void **slot) {
    bool is_tail_call = gate_is_stub(*slot);
    if (unlikely(is_tail_call))
        make_way_for_tail_call(thread, slot);
    else if (unlikely(thread->top->mark <= (void *)slot) && is_native(thread->top))
        close_dead_frames(thread, slot, NULL);
    if (unlikely(!hook->procedure || !hook->procedure->published))
        own_stack_run(native_name, hook);
    bool counted = calls_want(thread, hook->procedure), is_timed = true;
    if (unlikely(hook->kind != HOOK_FUNCTION && hook->kind != HOOK_IMPORT)) {
        counted &= enter_special(thread, hook, slot);
        is_timed = hook->kind < HOOK_SEES_CALLER;
    }
    bool needs_stub = is_timed && !is_tail_call && (likely(counted) || hook->kind == HOOK_RETURNS_TWICE);
    const void *stub = likely(needs_stub) ? returns_stub(*slot) : NULL;
    if (unlikely(!counted)) {
        clock_refund(thread, thread->pace.costs[COST_OF_NATIVE_SKIP]);
        return stub;
    }
    if (likely(calls_enter(thread, hook->procedure, slot, true, is_tail_call ? COST_OF_TAIL_CALL : hook->cost_kind))) {
        thread->top->origin = FROM_NATIVE + (hook->kind < HOOK_IMPORT ? hook->kind : HOOK_IMPORT);
        if (unlikely(!stub) && !(is_tail_call && is_timed))
            calls_close(thread, EVENT_RETURN);
    }
    return stub;
}

HOT unsigned return_bits_at(const void *slot) {
    return (uintptr_t)gate_true_address(*(const void *const *)slot) % 1024;
}

/* A function with no stub can return unseen to code with no probes. Deeper calls may follow, but they overwrite its
 * return address. A frame that is far off is not looked at: it may be on a stack that has been unmapped. */
static void close_overwritten_frames(struct thread *thread, const void *slot) {
    const struct frame *top;
    while ((top = thread->top)->exit != EXIT_BY_STUB && (uintptr_t)top->mark - (uintptr_t)slot < PAGE &&
           return_bits_at(top->mark) != top->return_bits && top->exit != EXIT_UNWINDS)
        calls_leave(thread);
}

static bool returns_to_hooked_code(const void **slot) {
    const struct module *module = module_at(*slot);
    return gate_is_stub(*slot) || (module && module->is_hooked);
}

/* Counts the call of a function that is to return straight to its caller. A probe will close its frame. */
static void count_call_without_stub(struct thread *thread, struct hook *hook, const void **slot) {
    enum hook_kind kind = hook_kind(hook);
    enum exit exit = hook->kind >> EXIT_SHIFT;
    if (kind == HOOK_IMPORT && is_in_agent(*slot) && !gate_is_stub(*slot))
        return; /* The agent's own call of the C library has reached a sanitizer's replacement. */
    if (unlikely(!hook->procedure || !hook->procedure->published))
        own_stack_run(native_name, hook);
    close_overwritten_frames(thread, slot);
    const struct frame *top = thread->top;
    bool is_tail_call = gate_is_stub(*slot) || (top->mark == slot && top->exit == EXIT_MAY_JUMP &&
                                                (top->procedure != hook->procedure || kind == HOOK_PART));
    if (is_tail_call)
        make_way_for_tail_call(thread, slot);
    else if (unlikely(top->mark <= (void *)slot) && is_native(top))
        close_dead_frames(thread, slot, NULL);
    if (!(enter_special(thread, hook, slot) && calls_want(thread, hook->procedure))) {
        clock_refund(thread, thread->pace.costs[COST_OF_NATIVE_SKIP]);
    } else if (calls_enter(thread, hook->procedure, slot, true, is_tail_call ? COST_OF_TAIL_CALL : hook->cost_kind)) {
        thread->top->origin = FROM_NATIVE + (kind < HOOK_IMPORT ? kind : HOOK_IMPORT);
        thread->top->exit = exit;
        thread->top->return_bits = return_bits_at(slot);
        /* No probe would see a leaf return to code with no hooks, as when qsort's callback ends in strcmp. */
        if (exit == EXIT_AT_ONCE || (is_tail_call && kind >= HOOK_IMPORT && !returns_to_hooked_code(slot)))
            while (thread->top->mark == slot)
                calls_close(thread, EVENT_RETURN);
    }
}

/* Frees a thread whose signal handler has jumped out of the hook that it interrupted. A stub's return reaches a held
 * thread in no other way. */
static __attribute__((noinline)) bool recover(struct thread *thread) {
    if (!thread->hook_slot || thread->calling_out || thread->hook_is_parked)
        return false;
    thread->epoch = NO_EPOCH;
    thread->busy = false;
    thread_leave_hook(thread);
    return true;
}

/* Closes the frames whose return address lay at `slot`, and those above them. */
HOT void count_return(struct thread *thread, const void **slot) {
    const struct frame *kept = thread->top;
    while (kept->mark == slot)
        kept--;
    if (likely(kept == thread->top - 1)) {
        calls_leave(thread);
    } else if (kept != thread->top) {
        calls_return_to(thread, kept);
    } else if (is_native(thread->top)) {
        close_dead_frames(thread, slot, slot);
    }
}

/* Unlike a stub, a probe or a call is also met by a signal handler that is still above the hook that it interrupted. */
static bool has_left_hook(const struct thread *thread, const void *slot) {
    stack_t signal_stack = {0};
    return thread->hook_slot && slot >= thread->hook_slot && KERNEL(sigaltstack, NULL, &signal_stack) == 0 &&
           !(signal_stack.ss_flags & SS_ONSTACK);
}

static void pass_probe(const void **slot) {
    struct thread *thread = this_thread;
    if ((thread->busy && !(has_left_hook(thread, slot) && recover(thread))) || !(thread = hold_to_count(thread, slot)))
        return;
    if (thread->top->exit == EXIT_UNWINDS)
        close_dead_frames(thread, slot, NULL);
    else if (thread->top->mark > (void *)slot)
        clock_refund(thread, thread->pace.costs[COST_OF_NATIVE_SKIP]);
    else
        count_return(thread, slot);
    release(thread);
}

/* Whether the function is a signal's handler, which the kernel has just called, and the signal has been deferred. */
static bool defers_signal(const struct hook *hook, const void **slot) {
    const struct gate_registers *registers = gate_registers_at(slot);
    if (hook_kind(hook) != HOOK_FUNCTION || (void *)registers->arg2 != signal_context_at(slot) || !hook->module->plan)
        return false;
    if (this_thread->counting && registers->arg0 > 0 && registers->arg0 < NSIG)
        this_thread->interrupting_signal = registers->arg0;
    uintptr_t function =
        hook->module->object.dlpi_addr + plan_hooks(hook->module->plan)[hook - hook->module->hooks].address;
    return signal_defer(registers->arg0, (void *)registers->arg1, (void *)registers->arg2, (void *)function);
}

static __attribute__((noinline)) struct route enter_while_held(struct thread *thread, struct hook *hook,
                                                               const void **slot) {
    if (defers_signal(hook, slot))
        return (struct route){NULL, gate_return};
    if (has_left_hook(thread, slot) && recover(thread))
        return native_enter(hook, slot);
    note_interrupting_call(thread, hook);
    if (hook->kind >= HOOK_SEES_CALLER && hook->kind < HOOK_AFTER_CALL)
        *slot = gate_true_address(*slot);
    return (struct route){NULL, hook->body};
}

static __attribute__((noinline)) struct route enter_without_stub(struct hook *hook, const void **slot) {
    struct thread *thread = this_thread;
    /* A sanitizer's own code may come here while it is setting a thread up, and cannot yet bear the agent's calls. */
    if (!thread->claimed && hook_kind(hook) >= HOOK_IMPORT && hook->module->plan->has_stack_reader)
        return (struct route){NULL, hook->body};
    if (hook->kind == HOOK_AFTER_CALL || hook->kind == HOOK_EXIT) {
        pass_probe(slot);
    } else if (hook->kind == HOOK_EXEC) {
        exec_probe_pass(gate_registers_at(slot));
    } else if (thread->busy) {
        return enter_while_held(thread, hook, slot);
    } else if ((thread = hold_to_count(thread, slot))) {
        count_call_without_stub(thread, hook, slot);
        release(thread);
    }
    return (struct route){NULL, hook->body};
}

struct route native_enter(struct hook *hook, const void **slot) {
    if (unlikely(hook->kind >= HOOK_AFTER_CALL))
        return enter_without_stub(hook, slot);
    struct thread *thread = this_thread;
    const void *stub = NULL;
    if (unlikely(thread->busy))
        return enter_while_held(thread, hook, slot);
    if (likely((thread = hold_to_count(thread, slot)) != NULL)) {
        stub = count_call(thread, hook, slot);
        release(thread);
    } else if (this_thread->hook_is_parked) {
        note_interrupting_call(this_thread, hook);
    }
    if (unlikely(hook->kind >= HOOK_SEES_CALLER))
        *slot = gate_true_address(*slot);
    return (struct route){stub, hook->body};
}

void native_leave(const void **slot) {
    struct thread *thread = this_thread;
    if ((unlikely(thread->busy) && !recover(thread)) || unlikely(!(thread = hold_to_count(thread, slot))))
        return;
    count_return(thread, slot);
    release(thread);
}
