/* An allocator's function that the program looks up in a library, as ctypes and cffi do, is traced like an import. */
#include <dlfcn.h>

#include "agent/events/tracer.h"
#include "agent/heap/heap.h"

static __attribute__((noinline)) void *find_in_library(typeof(dlsym) *find, void *library, const char *name) {
    void *function = find(library, name);
    for (const struct tracer *tracer = __start_pex_tracers; tracer < __stop_pex_tracers; tracer++)
        if (function && function == tracer->real && tracer->kinds == HEAP_KINDS && heap_is_wanted())
            return tracer->replacement;
    return function;
}

/* The answer for these two handles depends on the caller. The call is a jump, so the loader finds no frame of ours. */
TRACER_WITH(NO_DETOUR, HEAP_KINDS, void *, dlsym, (void *library, const char *name)) {
    if (library == RTLD_NEXT || library == RTLD_DEFAULT)
        return UNTRACED(dlsym)(library, name);
    return find_in_library(UNTRACED(dlsym), library, name);
}
