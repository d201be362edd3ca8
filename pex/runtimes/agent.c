/* The agent's table of runtimes. */
#include "runtimes/agent.h"

SHARED const struct runtime python_runtime;

const struct runtime *const runtimes[MOST_RUNTIMES + 1] = {&python_runtime, &native_runtime};

const struct runtime *leading_runtime;
struct global_lock global_lock;
const struct engine_locks *engine_locks;

void runtimes_hook_at_launch(bool is_selected) {
    bool is_managed = false;
    FOR_EACH_RUNTIME (runtime)
        is_managed |= runtime->detect && runtime->detect() && runtime->hook(false);
    if (is_selected && !is_managed)
        native_runtime.hook(false);
}

void runtimes_unhook_lock_free(void) {
    FOR_EACH_RUNTIME (runtime)
        if (!runtime->lock)
            runtime->unhook();
}
