/* Putting Python's hooks in and taking them out, as the session's state asks.
 *
 * The runner only changes the control file. The first hook to notice a suspension takes the hooks out, so that the job
 * runs at full speed, and leaves a thread to watch for the next change. */
#include "runtimes/python/agent/hooks.h"

#include <dlfcn.h>
#include <link.h>

#include "agent/calls/stats.h"
#include "agent/core/journal.h"
#include "agent/core/lock.h"
#include "agent/events/process/signals.h"
#include "agent/loader/detours.h"
#include "runtimes/python/agent/calibrate.h"
#include "runtimes/python/agent/events/drivers.h"
#include "runtimes/python/agent/events/gc.h"
#include "runtimes/python/agent/events/locks/locks.h"
#include "runtimes/python/agent/extensions.h"
#include "runtimes/python/agent/heap/allocator.h"
#include "runtimes/python/agent/names.h"
#include "runtimes/python/agent/requests/observer.h"
#include "runtimes/python/agent/stacks.h"
#include "runtimes/python/agent/tasks/coroutines.h"
#include "runtimes/python/agent/tasks/greenlets.h"
#include "runtimes/python/agent/tasks/schedulers.h"
#include "runtimes/python/agent/tool_id.h"
#include "runtimes/python/agent/watcher.h"

const struct python_hooks *hooks;

static bool installed;
static bool paused;   /* The threads' stacks are empty, and their clocks stopped. */
static bool changing; /* A thread is changing the above. The others do not wait for it: it may need them to run. */
static bool finalized;
/* CPython warns when a process with threads forks, so there must be no watcher from just before a fork to just after.
 */
static uint64_t stay_until;

static bool install(void) {
    return installed || (installed = hooks->install());
}

static void remove_hooks(void) {
    if (installed)
        hooks->remove();
    installed = false;
}

void python_stop(void) {
    if (leading_runtime == &python_runtime)
        leading_runtime = NULL;
    remove_hooks();
    python_heap_follow(false);
    python_locks_trace(false);
    python_collections_watch(false);
    tasks_end_all();
    stats_end();
    if (!area_is_mapped())
        observer_reset();
    if (!session_is_open())
        trace_stop();
}

void python_close(void) {
    remove_hooks();
    stats_pause();
    trace_stop();
    python_stop();
}

static void follow_state(void);

static void watcher_woke(void) {
    if (__atomic_load_n(&finalized, __ATOMIC_ACQUIRE) || !py.Py_IsInitialized())
        return;
    int gil = py.PyGILState_Ensure();
    struct python_aside aside = python_step_aside();
    follow_state();
    python_step_back(aside);
    py.PyGILState_Release(gil);
}

static void suspend(void) {
    if (ticks() > stay_until && watcher_start(watcher_woke))
        remove_hooks();
    if (!paused)
        stats_pause();
    paused = true;
    area->parked = !installed;
}

void python_give_up(void) {
    journal_lost_calls("has no figures for its functions from when the program needed every sys.monitoring tool id.");
    stats_pause();
    python_stop();
}

static void resume(void) {
    if (!install()) {
        python_give_up();
        return;
    }
    if (paused)
        stacks_start_other_threads();
    paused = false;
    area->parked = false;
}

static void follow_state(void) {
    /* Calibration lets go of the GIL, and the last session's watcher may have been waiting for it. */
    if (calibrating || __atomic_test_and_set(&changing, __ATOMIC_ACQUIRE))
        return;
    if (!session_is_open() || !area_is_mapped())
        python_stop();
    else if (session_is_collecting())
        resume();
    else
        suspend();
    __atomic_clear(&changing, __ATOMIC_RELEASE);
}

struct thread *python_catch_up(const struct entering *entering) {
    uint32_t epoch = control.epoch;
    bool settled = session_is_collecting() && installed && !paused && area_is_mapped();
    if (this_thread->busy || (this_thread->ignored && settled) || calibrating || changing)
        return NULL;
    struct thread *thread = thread_claim();
    if (!thread)
        return NULL;
    signals_guard_thread();
    if (thread_is_current(thread)) /* Another thread started it. */
        return thread;
    thread_hold(thread);
    struct python_aside aside = python_step_aside();
    if (!settled)
        follow_state();
    bool counts = session_is_collecting() && installed && !paused && !thread->ignored;
    if (counts && thread->counting) {
        clock_settle(thread);
        python_greenlets_follow(thread, true, entering);
    } else if (counts) {
        counts = stacks_start_own_thread(thread, entering);
    }
    python_step_back(aside);
    thread_release(thread, (struct hold){counts ? epoch : NO_EPOCH, false});
    return counts ? thread : NULL;
}

bool python_is_counting(void) {
    return installed && !paused && !changing;
}

void python_count_everything(bool may_wait) {
    if (!may_wait && !py.PyGILState_Check())
        return;
    int gil = py.PyGILState_Ensure();
    struct python_aside aside = python_step_aside();
    if (leading_runtime == &python_runtime && select_all_managed(true)) {
        if (!may_wait)
            journal_note("has its Python functions counted only from when it loaded the library that `pgm` names. "
                         "To count the earlier calls, name the script or package in `pgm` too.");
        remove_hooks();
        stats_pause();
        paused = true;
        agent_lock();
        procedures_review();
        tool_id_note_new_selection();
        agent_unlock();
        install();
        follow_state();
        /* The thread's next hook may be a native one, which knows nothing of Python's frames. */
        if (python_is_counting() && py.PyEval_GetFrame())
            stacks_start_own_thread(this_thread, NULL);
    }
    python_step_back(aside);
    py.PyGILState_Release(gil);
}

static PyObject *before_fork(PyObject *self, PyObject *unused) {
    (void)self, (void)unused;
    stay_until = ticks() + ticks_of_ns(200000000);
    if (watcher_is_running()) {
        void *state = py.PyEval_SaveThread();
        watcher_stop();
        py.PyEval_RestoreThread(state);
        if (area_is_mapped() && install())
            area->parked = false;
    }
    py.Py_IncRef(py._Py_NoneStruct);
    return py._Py_NoneStruct;
}

void python_forked(void) {
    changing = calibrating = false;
    watcher_forget();
}

static void note_finalized(void) {
    __atomic_store_n(&finalized, true, __ATOMIC_RELEASE);
}

/* The main interpreter's GIL is the only mutex or condition in this variable that a thread waits for. */
static void find_gil(void) {
    Dl_info object;
    const ElfW(Sym) *symbol = NULL;
    if (dladdr1(py._PyRuntime, &object, (void **)&symbol, RTLD_DL_SYMENT) && symbol)
        global_lock = (struct global_lock){(uintptr_t)py._PyRuntime, symbol->st_size};
}

/* What is done once for an interpreter, however many sessions visit it. */
static bool prepare(void) {
    static const struct method_definition BEFORE_FORK = {"pex", before_fork, METH_NOARGS, NULL};
    if (hooks)
        return !finalized;
    py.header_size = python_number(py.PyBaseObject_Type, "__basicsize__");
    if (!names_prepare())
        return false;
    stacks_prepare();
    python_coroutines_prepare();
    find_gil();
    hooks = py.minor == 11 ? &evaluator_hooks : &monitoring_hooks;
    py.Py_AtExit(note_finalized);
    PyObject *registrar = python_attribute(python_module("posix"), "register_at_fork"),
             *nothing = py.Py_BuildValue("()");
    PyObject *keywords = py.Py_BuildValue("{sN}", "before", py.PyCMethod_New(&BEFORE_FORK, NULL, NULL, NULL));
    python_succeeded(registrar && keywords ? py.PyObject_Call(registrar, nothing, keywords) : NULL);
    py.Py_DecRef(registrar);
    py.Py_DecRef(nothing);
    py.Py_DecRef(keywords);
    return true;
}

/* The heap of a profile needs nothing but the interpreter's allocator and its frames. */
static bool start_without_hooks(void) {
    struct python_aside aside = python_step_aside();
    py.header_size = python_number(py.PyBaseObject_Type, "__basicsize__");
    stacks_prepare();
    python_heap_follow(true);
    python_step_back(aside);
    return true;
}

bool python_start(void) {
    if (session.options & WITHOUT_HOOKS)
        return start_without_hooks();
    struct python_aside aside = python_step_aside();
    select_all_managed(pgm_names_only_extensions());
    tool_id_note_new_selection();
    bool started = prepare();
    if (started) {
        leading_runtime = &python_runtime;
        stats_begin(py.runtime);
        observer_reset();
        detours_add_markers();
        schedulers_watch();
        if (session.options & COUNT_BUILTINS && hooks == &evaluator_hooks)
            journal_note("runs CPython 3.11, where counting builtins slows every bytecode. Only the cost for each call "
                         "is removed, so loops look slower than they are.");
        drivers_watch();
        calibrate();
        python_heap_follow(true);
        python_locks_trace(true);
        python_collections_watch(true);
        paused = true;
        stay_until = 0;
        install(); /* If it starts suspended and there can be no watcher, a hook has to notice the resumption. */
        follow_state();
        python_locks_survey();
    }
    python_step_back(aside);
    return started && area_is_mapped();
}
