/* The agent's own versions of backtrace and swapcontext, and its account of dlopen. */
#include "native/stand_ins.h"

#include <execinfo.h>
#include <string.h>
#include <ucontext.h>
#include <unwind.h>

#include "libc/objects.h"
#include "native/gate.h"
#include "native/hook.h"

enum { LONGEST_BACKTRACE = 4096, DEEPEST_SAVED_STACK = 64 };

static __attribute__((noinline)) int backtrace_without_stubs(void **addresses, int size) {
    if (size <= 0)
        return 0;
    int room = 2 * (size < LONGEST_BACKTRACE ? size : LONGEST_BACKTRACE) + 2, kept = 0;
    void *found[room];
    int count = backtrace(found, room);
    for (int i = 1; i < count && kept < size; i++)
        if (!gate_is_stub(found[i]))
            addresses[kept++] = found[i];
    return kept;
}

/* The program's unwinder, which is not the one that is linked into the agent. */
static typeof(_Unwind_Backtrace) *real_unwind;
static typeof(_Unwind_GetIP) *real_address;

struct walk {
    _Unwind_Trace_Fn visit;
    void *argument;
    bool past_own_frame;
};

static _Unwind_Reason_Code visit_unless_ours(struct _Unwind_Context *frame, void *argument) {
    struct walk *walk = argument;
    bool is_ours = !walk->past_own_frame || gate_is_stub((void *)real_address(frame));
    walk->past_own_frame = true;
    return is_ours ? _URC_NO_REASON : walk->visit(frame, walk->argument);
}

static __attribute__((noinline)) _Unwind_Reason_Code unwind_without_stubs(_Unwind_Trace_Fn visit, void *argument) {
    return real_unwind(visit_unless_ours, &(struct walk){visit, argument, false});
}

/* Each context has a call stack of its own. While it is not running, that waits here, on the context's own stack. */
static int swap_context_and_frames(ucontext_t *from, const ucontext_t *to) {
    struct thread *thread = native_hold(__builtin_frame_address(0));
    size_t count = thread ? clamp(thread->top - thread->base, 0, DEEPEST_SAVED_STACK) : 0;
    struct frame frames[count + 1];
    if (thread) {
        clock_charge(thread, 0);
        memcpy(frames, thread->base + 1, count * sizeof *frames);
        calls_unwind(thread);
        native_release(thread);
    }
    int result = swapcontext(from, to);
    if ((thread = native_hold(__builtin_frame_address(0)))) {
        clock_charge(thread, 0);
        calls_unwind(thread);
        for (size_t i = 0; i < count; i++)
            calls_push_again(thread, frames[i]);
        native_release(thread);
    }
    return result;
}

void stand_in_for(struct hook *hook, void *real) {
    if (hook->kind == HOOK_BACKTRACE)
        hook->body = backtrace_without_stubs;
    if (hook->kind == HOOK_SWAP_CONTEXT)
        hook->body = swap_context_and_frames;
    const ElfW(Sym) *address =
        hook->kind == HOOK_UNWIND_BACKTRACE ? object_export(&hook->provider->object, "_Unwind_GetIP") : NULL;
    if (address) {
        real_unwind = real;
        real_address = (void *)(hook->provider->object.dlpi_addr + address->st_value);
        hook->body = unwind_without_stubs;
    }
}

void loading_began(const char *path, const void *mark) {
    /* Python's own imports are already counted as Python. */
    struct thread *thread =
        path && this_thread->top && this_thread->top->origin != FROM_PYTHON ? native_hold(mark) : NULL;
    if (!thread)
        return;
    struct procedure_names names = {basename(path), basename(path), "dlopen", "", path};
    struct procedure *procedure = procedure_named(NATIVE_PROCEDURE, &names, 0, false);
    if (calls_want(thread, procedure) && calls_enter(thread, procedure, mark, true, COST_OF_NOTHING))
        thread->top->origin = FROM_IMPORT;
    native_release(thread);
}

void loading_ended(const void *mark) {
    struct thread *thread = this_thread->top && this_thread->top->origin != FROM_PYTHON ? native_hold(mark) : NULL;
    if (thread)
        native_release(thread);
}
