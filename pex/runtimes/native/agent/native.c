/* Native hooks as a whole: putting them into the objects that the session wants, and following its state. */
#include "runtimes/native/agent/native.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "agent/calls/stats.h"
#include "agent/calls/time/blocking.h"
#include "agent/core/journal.h"
#include "agent/core/lock.h"
#include "agent/interposers/interposer.h"
#include "agent/loader/detours.h"
#include "agent/loader/got.h"
#include "agent/loader/loading.h"
#include "agent/loader/objects.h"
#include "agent/process.h"
#include "arch/signals.h"
#include "runtimes/agent.h"
#include "runtimes/native/agent/calibrate.h"
#include "runtimes/native/agent/choice.h"
#include "runtimes/native/agent/heap/allocators/allocators.h"
#include "runtimes/native/agent/heap/sites.h"
#include "runtimes/native/agent/interposers.h"
#include "runtimes/native/agent/patch.h"
#include "runtimes/native/agent/returns.h"
#include "runtimes/native/agent/runner.h"
#include "runtimes/native/agent/sql_callers.h"
#include "runtimes/native/agent/sql_entries.h"
#include "runtimes/native/agent/stacks.h"

static bool started;  /* In this session. */
static bool counting; /* There are hooks in some object. */
static bool adopts;   /* A thread that meets a hook may already be inside hooked functions. */
/* The session's first hooks are going in. A thread that began to count now would miss the frames of other objects. */
static volatile bool is_patching_first;
static bool has_coroutines; /* The job has called swapcontext through a hook, in this session or an earlier one. */
static unsigned threads_catching_up;

struct look {
    bool is_first; /* In this session. */
    bool running;  /* Other threads may be in the new objects' code. */
};

static void note(const char *format, const char *name) {
    char sentence[512];
    snprintf(sentence, sizeof sentence, format, name);
    journal_lost_calls(sentence);
}

static void note_unwritable(const struct module *module, const char *otherwise) {
    note(code_is_write_protected()
             ? "has no figures for %s: the job forbids new code with PR_SET_MDWE, and may not write "
               "to /proc/self/mem either."
             : otherwise,
         module->name);
}

static bool begin_counting(void) {
    if (counting)
        return true;
    if (!returns_prepare())
        return false;
    if (!area_is_mapped())
        stats_begin("");
    gate_prepare();
    agent_lock_excludes_signals();
    counting = true;
    native_calibrate();
    markers_are_due = !leading_runtime && !gaps_are_all_timed && !blocking_is_expected();
    if (!leading_runtime && !markers_are_due)
        detours_add_markers();
    return true;
}

static bool has_usable_plan(struct module *module) {
    if (!runner_plan(module, choose_plan(module))) {
        note("has no figures for %s: no runner answered when it was loaded.", module->name);
    } else if (module->plan->refusal) {
        journal_note_as(module->plan->refusal == REFUSE_JOB ? NOTE_NO_HOOKS : NOTE_REMARK, plan_text(module->plan));
        started &= module->plan->refusal != REFUSE_JOB;
    } else if (!module->code && !module_build(module)) {
        note_unwritable(module, "has no figures for %s: there is no executable memory to be had near it.");
    }
    return module->code;
}

static void note_unpatched(const struct module *module, enum patch_failure failure) {
    if (failure == CODE_DIFFERS)
        note("has no figures for %s: its code differs from its file.", module->name);
    else if (failure == CODE_NOT_WRITABLE)
        note_unwritable(module, "has no figures for %s: its code may not be changed.");
    else if (failure == THREADS_NOT_STOPPED)
        note("has no figures for %s: the runner could not stop the job's threads with ptrace to patch it.",
             module->name);
    else if (failure == NO_MEMORY_TO_PATCH)
        note("has no figures for %s: there was no memory left to patch it.", module->name);
}

/* All plans first: which imports are leaves depends on which other objects have hooks. */
static void hook_new_objects(void *argument) {
    const struct look *look = argument;
    started |= look->is_first;
    is_patching_first = look->is_first;
    modules_refresh();
    for (struct module *module = modules; started && module; module = module->next)
        if (module->is_loaded && !module->is_reviewed)
            module->is_hooked = chooses_module(module) && has_usable_plan(module);
    for (struct module *module = modules; started && module; module = module->next)
        if (module->is_hooked && !module->is_reviewed && begin_counting())
            choose_hooks(module);
    if (started && counting)
        patches_apply(look->running, note_unpatched);
    for (struct module *module = modules; module; module = module->next) {
        if (started && module->is_loaded && !module->is_reviewed)
            choose_got_patches(module);
        module->is_reviewed = module->is_loaded;
    }
    is_patching_first = false;
    if (!started)
        patches_remove_all();
}

static void look(struct look look) {
    struct thread *thread = session_is_open() && !this_thread->busy ? thread_claim() : NULL;
    if (!thread)
        return;
    int error = errno;
    thread_pin(thread);
    if (thread_is_current(thread))
        clock_charge(thread);
    struct hold hold = thread_hold(thread);
    loading_exclude(hook_new_objects, &look);
    bool is_attaching = look.is_first && look.running;
    const struct runtime *leader = leading_runtime;
    if (started && counting && leader && pgm_names_only_modules())
        leader->count_everything(is_attaching);
    if (started && counting && is_attaching)
        runner_visit_sleepers(native_stacks_visit);
    if (thread->counting && session_is_open())
        clock_skip(thread);
    thread_release(thread, (struct hold){thread->counting ? hold.epoch : NO_EPOCH, false});
    thread_unpin(thread);
    errno = error;
}

static void look_for_objects(bool running) {
    if (started && modules_have_changed())
        look((struct look){.running = running});
    allocators_follow_loads(running);
    sql_entries_follow_loads(running);
}

/* Hooks the loaded objects, and those that are opened later. */
static bool start(bool running) {
    if (session.options & WITHOUT_HOOKS)
        return false;
    modules_refresh();
    for (struct module *module = modules; module; module = module->next)
        module->is_reviewed = module->is_hooked = false;
    adopts = running;
    if (!chooses_job(running) || objects_are_out_of_reach)
        return false;
    /* The loader turns a shadow stack on before any constructor runs. A job that has one is never attached to. */
    if (interposers_are_preloaded && kernel_reports_shadow_stack()) {
        journal_note_as(
            NOTE_NO_HOOKS,
            "has no figures for its native functions: it runs with a shadow stack, which would end it at the "
            "first return through a hook. Sample it with PGMPROF, or start it with the shadow stack off.");
        return false;
    }
    got_start_patching();
    loading_expose_agent();
    look((struct look){.is_first = true, .running = running});
    return true;
}

static void stop(void) {
    allocators_stop(false);
    sql_entries_stop();
    started = false;
    if (!session_is_open())
        trace_stop();
    if (!__atomic_exchange_n(&counting, false, __ATOMIC_ACQ_REL))
        return;
    patches_remove_all();
    if (!leading_runtime)
        stats_end();
}

static void restore_code(void) {
    started = counting = false;
    allocators_stop(true);
    sql_entries_stop();
    patches_remove_all_frozen();
}

static bool is_caught(int signal) {
    struct kernel_action action = {0};
    kernel_sigaction(signal, NULL, &action);
    return (uintptr_t)action.handler > (uintptr_t)SIG_IGN;
}

/* Unmaps all but the return stubs. */
static bool release_memory(void) {
    /* A timer's handler that swaps contexts can park a coroutine half-way through a hook, on no thread's stack. */
    if (has_coroutines && (is_caught(SIGALRM) || is_caught(SIGVTALRM) || is_caught(SIGPROF)))
        return false;
    for (struct module *module = modules; module; module = module->next)
        module_release(module);
    returns_release();
    return true;
}

/* A coroutine that is not running may have counted frames saved on its stack. */
static bool holds_procedures(void) {
    return has_coroutines;
}

/* A thread in `native_catch_up` may call the C library before it is marked as busy. */
static bool is_catching_up(void) {
    return __atomic_load_n(&threads_catching_up, __ATOMIC_ACQUIRE);
}

static void forked(void) {
    threads_catching_up = 0;
}

static bool is_thunk(const void *address) {
    const struct module *module = modules;
    while (module && !(module->code && (uintptr_t)address - (uintptr_t)module->code < module->region_size))
        module = module->next;
    return module;
}

const struct runtime native_runtime = {
    .hook = start,
    .unhook = stop,
    .forked = forked,
    .loaded = look_for_objects,
    .before_dlopen = loading_began,
    .after_dlopen = loading_ended,
    .is_hook = is_thunk,
    .rank_sql_caller = native_rank_sql_caller,
    .heap_site = native_heap_site,
    .heap_site_of_callers = native_heap_site_of_callers,
    .is_at_work = is_catching_up,
    .restore_code = restore_code,
    .release_memory = release_memory,
    .holds_procedures = holds_procedures,
};

/* A thread usually gets its name after its first calls, so one that `task` has passed over is asked again at times. */
static bool is_time_to_ask_again(struct thread *thread) {
    unsigned events = ++thread->ignored_events;
    return !leading_runtime && (events < 256 || events % 256 == 0);
}

bool native_has_news(struct thread *thread) {
    if (!counting || native_calibrating || is_patching_first)
        return false;
    if (!session_is_open() || !area_is_mapped())
        return true;
    const struct runtime *leader = leading_runtime;
    if (!session_is_collecting())
        return !leader && (thread->counting || !adopts);
    if (thread->ignored)
        return is_time_to_ask_again(thread);
    return !leader || leader->is_counting();
}

/* A thread forgets its frames when it meets a hook during a suspension, and may meet none for long after it. */
static void ask_for_visits_on_resuming(void) {
    static uint32_t asked_in = NO_EPOCH;
    uint32_t epoch = control.epoch;
    if (__atomic_exchange_n(&asked_in, epoch, __ATOMIC_RELAXED) != epoch)
        runner_visit_sleepers(native_stacks_visit);
}

/* Returns whether the thread is to count. */
static bool follow_state(struct thread *thread) {
    bool counts = false;
    if (!session_is_open() || !area_is_mapped()) {
        stop();
    } else if (!session_is_collecting()) {
        adopts = true;
        ask_for_visits_on_resuming();
        stats_pause_thread(thread);
    } else if (thread->counting) {
        clock_settle(thread);
        counts = true;
    } else {
        bool is_late = adopts || thread->ignored;
        thread->ignored = false;
        counts = native_stacks_start_thread(thread, is_late);
    }
    return counts;
}

void native_catch_up(void *unused) {
    (void)unused;
    process_notice_fork(); /* A fork resets the count of threads. */
    __atomic_add_fetch(&threads_catching_up, 1, __ATOMIC_SEQ_CST);
    int error = errno;
    uint32_t epoch = control.epoch;
    struct thread *thread = thread_claim();
    if (thread && !thread_is_current(thread)) {
        thread_hold(thread);
        thread_pin(thread);
        bool counts = follow_state(thread);
        thread_release(thread, (struct hold){counts ? epoch : NO_EPOCH, false});
        thread_unpin(thread);
    }
    errno = error;
    __atomic_sub_fetch(&threads_catching_up, 1, __ATOMIC_SEQ_CST);
}

void native_name(void *hook) {
    struct thread *thread = this_thread;
    uint64_t began = ticks();
    agent_lock();
    thread->calling_out = true;
    has_coroutines |= ((struct hook *)hook)->kind == HOOK_SWAP_CONTEXT;
    struct procedure *procedure = hook_procedure(hook);
    if (area_is_mapped())
        procedure_publish(procedure);
    thread->calling_out = false;
    agent_unlock();
    if (thread->counting)
        clock_exclude(thread, began);
}
