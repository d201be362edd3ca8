/* An extension lets go of the GIL while its library works, perhaps in threads that have no Python frames. The pages
 * that those make resident are charged to the Python line that is waiting. */
#include <string.h>

#include "agent/events/tracer.h"
#include "agent/heap/heap.h"
#include "agent/loader/objects.h"

static bool is_third_party(const void *caller);

TRACER(HEAP_KINDS, void *, PyEval_SaveThread, (void)) {
    if (ledger_is_on && !trace_muted && is_third_party(__builtin_return_address(0)))
        resident_enter_library(__builtin_return_address(0));
    return UNTRACED(PyEval_SaveThread)();
}

TRACER(HEAP_KINDS, void, PyEval_RestoreThread, (void *state)) {
    UNTRACED(PyEval_RestoreThread)(state);
    resident_leave_library();
}

/* Python's own modules wait for the system, and not for threads of theirs. */
static bool is_third_party(const void *caller) {
    struct found_object object;
    if (!object_find || object_find((uintptr_t)caller, &object))
        return true;
    bool is_engine = (uintptr_t)PyEval_SaveThread_tracer.real - object.start < object.end - object.start;
    return !is_engine && !strstr(object.map->l_name, "/lib-dynload/");
}
