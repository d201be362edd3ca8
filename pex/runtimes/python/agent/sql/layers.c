/* The calls of drivers that are under way. */
#include "runtimes/python/agent/sql/layers.h"

#include "runtimes/python/agent/stacks.h"

/* A driver reaches the layer below within so many frames. */
enum { CALLS = 4096, MOST_FRAMES = 24 };

struct calls {
    size_t count;
    uint64_t frames[CALLS + SQL_PLACES];
    struct driver_call calls[CALLS + SQL_PLACES];
};

static struct sql_memory memory;

static struct calls *all_calls(void) {
    return sql_memory(&memory, sizeof(struct calls));
}

static uint64_t top_frame(void) {
    void *state = py.PyGILState_GetThisThreadState();
    return state ? python_top_frame(&python_layout, (uintptr_t)state, ANY_THREAD) : 0;
}

/* A known driver leads only to its own kind of database. Any other statement comes from a callback of the program's. */
static struct procedure *supersede(struct calls *all, uint64_t frame, enum sql_dialect dialect, bool is_library) {
    struct procedure *statement = NULL;
    struct python_frame read;
    for (int depth = 0; depth < MOST_FRAMES && frame; depth++, frame = read.previous) {
        for (size_t first = sql_first_place(frame, CALLS), at = first; at < first + SQL_PLACES; at++) {
            struct driver_call *call = &all->calls[at];
            if (all->frames[at] != frame || (call->package->module && call->package->dialect != dialect))
                continue;
            execution_retract(&call->execution);
            call->is_superseded = true;
            call->package->uses_library |= is_library && call->package->module;
            statement = statement ?: call->statement;
        }
        if (!python_read_frame(&python_layout, frame, &read))
            break;
    }
    return statement;
}

/* The thread may not have the GIL, but only it changes its own frames. */
static struct procedure *supersede_for_library(enum sql_dialect dialect) {
    struct calls *all = all_calls();
    return all && all->count && py.Py_IsInitialized() ? supersede(all, top_frame(), dialect, true) : NULL;
}

uint64_t layers_supersede(const struct database_package *package) {
    struct calls *all = all_calls();
    uint64_t frame = top_frame();
    if (all && all->count)
        supersede(all, frame, package->dialect, false);
    return frame;
}

/* A coroutine ends with its frame. The size of its type takes in the frame's fixed part in some versions only. */
uint64_t layers_frame_of(PyObject *coroutine, PyObject *function) {
    enum { BASIC_SIZE_FIELD = 2 };
    uint64_t end = (uintptr_t)coroutine + (uintptr_t)python_field(python_type(coroutine), BASIC_SIZE_FIELD);
    uint64_t candidates[] = {end - python_layout.at.localsplus, end};
    struct python_frame frame;
    for (size_t at = 0; at < COUNT_OF(candidates) && python_type(coroutine) == py.PyCoro_Type; at++)
        if (python_read_frame(&python_layout, candidates[at], &frame) && frame.function == (uintptr_t)function)
            return candidates[at];
    return (uintptr_t)coroutine;
}

struct driver_call *layers_add(uint64_t frame, const struct driver_call *call) {
    struct calls *all = all_calls();
    ptrdiff_t at = all && frame ? sql_take_place(all->frames, CALLS, frame) : -1;
    if (at < 0)
        return NULL;
    __atomic_add_fetch(&all->count, 1, __ATOMIC_RELAXED);
    all->calls[at] = *call;
    return &all->calls[at];
}

bool layers_remove(struct driver_call *added, uint64_t added_in, struct driver_call *call) {
    struct calls *all = all_calls();
    if (added_in != area_number)
        return false;
    *call = *added;
    __atomic_sub_fetch(&all->count, 1, __ATOMIC_RELAXED);
    __atomic_store_n(&all->frames[added - all->calls], 0, __ATOMIC_RELEASE);
    return true;
}

void layers_prepare(void) {
    __atomic_store_n(&sql_supersede_drivers, supersede_for_library, __ATOMIC_RELEASE);
}
