/* The agent's own versions of backtrace and swapcontext, and its account of dlopen. */
#include "runtimes/native/agent/interposers.h"

#include <execinfo.h>
#include <string.h>
#include <ucontext.h>
#include <unwind.h>

#include "agent/loader/objects.h"
#include "arch/gate.h"
#include "runtimes/native/agent/choice.h"
#include "runtimes/native/agent/hook.h"

enum { LONGEST_BACKTRACE = 4096, DEEPEST_SAVED_STACK = 64 };

static __attribute__((noinline)) int backtrace_without_stubs(void **addresses, int size) {
    if (size <= 0)
        return 0;
    int room = 2 * (size < LONGEST_BACKTRACE ? size : LONGEST_BACKTRACE) + 8, kept = 0;
    void *found[room];
    int count = backtrace(found, room);
    for (int i = 1; i < count && kept < size; i++)
        if (!is_in_agent(found[i]))
            addresses[kept++] = found[i];
    return kept;
}

/* The program's unwinder, which is not the one that is linked into the agent. */
static typeof(_Unwind_Backtrace) *real_unwind;
static typeof(_Unwind_GetIP) *real_address;

struct walk {
    _Unwind_Trace_Fn visit;
    void *argument;
};

static _Unwind_Reason_Code visit_unless_ours(struct _Unwind_Context *frame, void *argument) {
    struct walk *walk = argument;
    return is_in_agent((void *)real_address(frame)) ? _URC_NO_REASON : walk->visit(frame, walk->argument);
}

static __attribute__((noinline)) _Unwind_Reason_Code unwind_without_stubs(_Unwind_Trace_Fn visit, void *argument) {
    return real_unwind(visit_unless_ours, &(struct walk){visit, argument});
}

/* Each context has a call stack of its own. While it is not running, that waits here, on the context's own stack. */
static int swap_context_and_frames(ucontext_t *from, const ucontext_t *to) {
    struct thread *thread = native_hold(__builtin_frame_address(0));
    size_t count = thread ? clamp(thread->top - thread->base, 0, DEEPEST_SAVED_STACK) : 0;
    struct frame frames[count + 1];
    if (thread) {
        clock_charge(thread);
        memcpy(frames, thread->base + 1, count * sizeof *frames);
        calls_unwind(thread);
        native_release(thread);
    }
    /* The interrupted hook will go on when this context does, so no other may take its thread for abandoned. */
    bool parks_hook = this_thread->hook_slot && !this_thread->hook_is_parked;
    if (parks_hook) {
        this_thread->hook_is_parked = true;
        this_thread->epoch = NO_EPOCH;
    }
    int result = swapcontext(from, to);
    if (parks_hook)
        this_thread->hook_is_parked = false;
    if ((thread = native_hold(__builtin_frame_address(0)))) {
        clock_charge(thread);
        calls_unwind(thread);
        for (size_t i = 0; i < count; i++)
            calls_push_again(thread, frames[i]);
        native_release(thread);
    }
    return result;
}

static bool take_unwinder(const struct module *provider) {
    const ElfW(Sym) *unwind = provider ? object_export(&provider->object, "_Unwind_Backtrace") : NULL;
    const ElfW(Sym) *address = unwind ? object_export(&provider->object, "_Unwind_GetIP") : NULL;
    if (address) {
        real_unwind = (void *)(provider->object.dlpi_addr + unwind->st_value);
        real_address = (void *)(provider->object.dlpi_addr + address->st_value);
    }
    return address;
}

void choose_replacement(struct hook *hook) {
    if (hook_kind(hook) == HOOK_BACKTRACE)
        hook->body = backtrace_without_stubs;
    if (hook_kind(hook) == HOOK_SWAP_CONTEXT)
        hook->body = swap_context_and_frames;
    if (hook_kind(hook) == HOOK_UNWIND_BACKTRACE && take_unwinder(hook->provider))
        hook->body = unwind_without_stubs;
}

static void patch_import(const struct dl_phdr_info *object, const char *name, void **slot, bool is_variable) {
    const ElfW(Sym) * symbol;
    if (!is_variable && !strcmp(name, "backtrace"))
        object_patch(object, slot, backtrace_without_stubs);
    if (!is_variable && !strcmp(name, "_Unwind_Backtrace") && take_unwinder(provider_of(name, &symbol)))
        object_patch(object, slot, unwind_without_stubs);
}

void native_patch_got(const struct module *module) {
    if (object_is_relocated(&module->object))
        object_visit_imports(&module->object, patch_import, false);
}

void loading_began(const char *path, const void *mark) {
    /* A managed runtime's own imports are already counted as its functions. */
    struct thread *thread =
        path && this_thread->top && this_thread->top->origin != FROM_MANAGED ? native_hold(mark) : NULL;
    if (!thread)
        return;
    struct procedure_names names = {basename(path), basename(path), "dlopen", "", path};
    struct procedure *procedure = procedure_named(NATIVE_PROCEDURE, &names, 0, false);
    if (calls_want(thread, procedure) && calls_enter(thread, procedure, mark, true, COST_OF_NOTHING))
        thread->top->origin = FROM_IMPORT;
    native_release(thread);
}

void loading_ended(const void *mark) {
    struct thread *thread = this_thread->top && this_thread->top->origin != FROM_MANAGED ? native_hold(mark) : NULL;
    if (thread)
        native_release(thread);
}
