/* Giving a job its memory and speed back once its session has stopped. runner/attach/release.py drives it.
 *
 * Both steps run on a borrowed thread while the others are stopped wherever they happened to be, so they must never
 * wait for a lock. If pex is killed meanwhile the others run on. That is why there are two steps: memory is unmapped
 * only after every way into it has been closed, and every thread has been seen outside it. */
#include "abi/release.h"

#include <gnu/libc-version.h>
#include <pthread.h>

#include "agent/attach/attach.h"
#include "agent/calls/stats.h"
#include "agent/core/background.h"
#include "agent/core/lock.h"
#include "agent/core/own_stack.h"
#include "agent/loader/detours.h"
#include "agent/loader/objects.h"
#include "agent/loader/unwind.h"
#include "agent/sql/visit.h"
#include "agent/syscalls/syscalls.h"
#include "agent/timer/timer.h"
#include "runtimes/agent.h"
#include "runtimes/native/agent/heap/sites.h"
#include "runtimes/native/agent/text.h"

EXPORTED uint32_t pex_release_stage;

/* The child of a vfork runs in its parent's memory, beside threads that have not been stopped. It still has its
 * parent's thread descriptor. */
static bool may_share_memory(void) {
    return kernel_tid_of(pthread_self()) != KERNEL(gettid) && KERNEL(getpid) != session.pid;
}

static bool is_at_work(const struct thread *thread) {
    return thread->busy || thread->hook_slot || thread->is_pinned;
}

static bool is_at_rest(void) {
    if (attach_is_under_way() || SOME_RUNTIME(is_at_work, true) || !agent_lock_is_free() ||
        (list_lock_is_held() && !objects_are_out_of_reach))
        return false;
    agent_lock();
    const struct thread *thread = threads_first();
    while (thread && !is_at_work(thread))
        thread = thread->next;
    agent_unlock();
    return !thread;
}

static bool may_go_on(void) {
    pex_release_stage = session_is_open() || may_share_memory() ? RELEASE_REFUSED : RELEASE_BUSY;
    return pex_release_stage == RELEASE_BUSY && is_at_rest();
}

/* The first step: restores the job's code. */
EXPORTED void pex_unhook(void) {
    if (!may_go_on())
        return;
    detours_remove();
    svc_unhook();
    RUNTIMES_CALL(restore_code);
    trace_stop();
    pex_release_stage = RELEASE_UNHOOKED;
}

static void restore_c_library(void) {
    detours_free_padding();
    struct module *libc = module_at(gnu_get_libc_version);
    if (libc)
        libc->has_copied_pages = true;
    code_drop_copies(true);
}

/* No thread may be using the session's files. */
static void unmap_session_memory(void) {
    stats_end();
    stats_unmap();
    trace_unmap();
    native_heap_sites_unmap();
    sql_unmap();
    svc_unmap();
    timers_unmap();
    unwind_unmap();
    own_stacks_unmap();
    if (!SOME_RUNTIME(holds_procedures, true))
        procedures_unmap();
}

/* The second step. Since the first, each thread has been seen outside the thunks and the agent's code. */
EXPORTED void pex_release(enum release_fact facts) {
    if (!may_go_on() || !background_sweep())
        return;
    if (SOME_RUNTIME(release_memory, false)) {
        pex_release_stage = RELEASE_REFUSED;
        return;
    }
    restore_c_library();
    if (facts & ONLY_THREAD)
        background_restore_single_threading();
    /* Taking a managed runtime's hooks out needs its lock, so that is left to the next of them. They do not say when
     * they are at work, but none of them sleeps. */
    if (leading_runtime && !(facts & ALL_THREADS_ASLEEP))
        return;
    unmap_session_memory();
    session_close();
    pex_release_stage = RELEASE_DONE;
}
