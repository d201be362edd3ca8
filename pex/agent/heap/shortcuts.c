/* Finding which of the program's allocation functions sampling can pass by. */
#include "agent/heap/shortcuts.h"

#include <dlfcn.h>
#include <string.h>

#include "agent/heap/sampling.h"

static bool is_in(const void *function, const char *library) {
    Dl_info object;
    return heap_sample_bytes && dladdr(function, &object) &&
           !strncmp(basename(object.dli_fname), library, strlen(library));
}

/* The C library's allocator needs no muting, as it calls nothing that is traced for blocks. The standard new and delete
 * only call malloc and free, where their blocks are sampled just as well. */
void shortcuts_review(struct tracer *tracer) {
    bool is_operator = !strncmp(tracer->name, "_Zn", 3) || !strncmp(tracer->name, "_Zd", 3);
    tracer->has_shortcut = !is_operator && is_in(tracer->real, "libc.so");
    tracer->is_needless = is_operator && (is_in(tracer->real, "libstdc++.so") || is_in(tracer->real, "libc++"));
}
