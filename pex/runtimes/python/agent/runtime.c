/* CPython as a runtime of the agent, and the entry points of pex.collect. */
#include <dlfcn.h>
#include <string.h>

#include "agent/attach/attach.h"
#include "agent/loader/objects.h"
#include "runtimes/native/agent/module.h"
#include "runtimes/python/agent/events/locks/locks.h"
#include "runtimes/python/agent/heap/allocator.h"
#include "runtimes/python/agent/launch.h"
#include "runtimes/python/agent/sql/packages.h"
#include "runtimes/python/agent/stacks.h"
#include "runtimes/python/agent/syscalls/callers.h"

enum { START_UP_PATIENCE_MS = 5000 };

/* Whether `pgm` names the interpreter, or the program that embeds it. A pattern has to spell out "python" to name the
 * interpreter: `py*` is meant for packages. */
static bool is_wanted_as_native(const void *address) {
    modules_refresh();
    const struct module *interpreter = module_at(address), *executable = module_of_executable();
    return interpreter && (pgm_names_object_with("python", interpreter->name, interpreter->path) ||
                           (executable && strncmp(executable->name, "python", strlen("python")) &&
                            pgm_for_object(executable->name, executable->path) == PGM_NAMES_IT));
}

static const void *detect(void) {
    const void *address = objects_find_rare("Py_GetVersion");
    dlerror(); /* The program must not find our error. */
    return address && has_pgm() && is_wanted_as_native(address) ? NULL : address;
}

static bool hook(bool running) {
    return running ? python_start() : python_await_launch();
}

static int take_gil(void) {
    if (!python_load_api())
        return NOT_LOCKED;
    for (int waited = 0; !py.Py_IsInitialized() && waited < START_UP_PATIENCE_MS; waited++)
        kernel_sleep_ms(1);
    return py.Py_IsInitialized() ? py.PyGILState_Ensure() : NOT_LOCKED;
}

static void release_gil(int state) {
    py.PyGILState_Release(state);
}

static void end_heap_if_finalizing(void) {
    python_heap_end_if_finalizing();
}

static bool release_memory(void) {
    python_sites_unmap();
    return true;
}

/* Once Python has been hooked, its code objects point to procedures for good. */
static bool holds_procedures(void) {
    return hooks;
}

const struct runtime python_runtime = {
    .detect = detect,
    .hook = hook,
    .unhook = python_stop,
    .lock = take_gil,
    .unlock = release_gil,
    .forked = python_forked,
    .is_counting = python_is_counting,
    .count_everything = python_count_everything,
    .rank_sql_caller = python_rank_sql_caller,
    .find_locks = python_find_locks,
    .prepare_stacks = python_callers_prepare,
    .read_stack = python_callers_add,
    .heap_site = python_heap_site,
    .before_sampled_free = end_heap_if_finalizing,
    .release_memory = release_memory,
    .holds_procedures = holds_procedures,
};

/* pex.collect calls these two with the GIL held. The block's own frame becomes the thread's root. */
EXPORTED enum attach_outcome pex_begin_block(const char *site) {
    trace_muted++;
    enum attach_outcome outcome = attach(site);
    if (outcome == ATTACH_DONE && area_is_mapped())
        stacks_start_block();
    trace_muted--;
    return outcome;
}

EXPORTED void pex_end_block(void) {
    python_close();
}
