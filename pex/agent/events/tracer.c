/* Pointing the program's imports at the tracers. */
#include "agent/events/tracer.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>

#include "agent/core/per_thread.h"
#include "agent/events/locks/locks.h"
#include "agent/heap/heap.h"
#include "agent/heap/shortcuts.h"
#include "agent/interposers/interposer.h"
#include "agent/loader/objects.h"
#include "agent/loader/unwind.h"
#include "agent/sql/visit.h"
#include "runtimes/agent.h"
#include "runtimes/native/agent/heap/images.h"

uint64_t tracers_wanted_kinds(void) {
    return trace_kinds | (ledger_is_on ? HEAP_KINDS : 0) | (heap_sample_bytes ? WHILE_SAMPLING : 0) |
           (sql_is_wanted() ? FOR_STATEMENTS : 0);
}

bool tracers_note_callers;

/* A runtime's engine has its locks told from the program's by their caller, which a sanitizer would hide. */
static PER_THREAD struct noted_call { const void *lock, *caller; } noted_call;

/* The last call is a jump, so the sanitizer finds no frame of ours. */
long tracer_pass_on(const void *lock, long b, long c, long d, const void *caller, const struct tracer *tracer) {
    struct noted_call *own = per_thread(noted_call);
    if (own)
        *own = (struct noted_call){lock, caller};
    return ((long (*)(const void *, long, long, long))tracer->real)(lock, b, c, d);
}

const void *tracer_noted_caller(const void *lock) {
    const struct noted_call *own = per_thread_peek(noted_call);
    return own->lock == lock ? own->caller : NULL;
}

static int find_export(struct dl_phdr_info *object, size_t size, void *argument) {
    struct tracer *tracer = argument;
    (void)size;
    tracer->real = object_is_relocated(object) ? object_function(object, tracer->name) : NULL;
    return tracer->real != NULL;
}

/* A library that was opened with RTLD_LOCAL is in no global scope, and may have been closed again. */
void tracer_resolve(struct tracer *tracer, bool may_be_gone) {
    if (tracer->real && (!may_be_gone || tracer->bypass || is_definition(tracer->real)))
        return;
    void *global = dlsym(RTLD_DEFAULT, tracer->name);
    if (!(tracer->real = is_definition(global) ? global : NULL))
        objects_walk(find_export, tracer);
}

/* An entry that the loader has not bound yet leads into its own object. One that is bound to another function of the
 * same name is left alone. */
static void patch_import(const struct dl_phdr_info *object, const char *name, void **slot, bool is_variable) {
    const uint64_t kinds = tracers_wanted_kinds();
    for (const struct tracer *tracer = __start_pex_tracers; tracer < __stop_pex_tracers; tracer++)
        if (tracer->real && tracer->kinds & kinds && !tracer->is_needless && *name == *tracer->name &&
            !strcmp(name, tracer->name)) {
            bool is_below = tracer->goes_below && tracer->bypass;
            if (is_below && !(engine_locks && tracer->above))
                continue;
            tracers_note_callers |= is_below;
            bool is_unbound = !is_variable && object_holds(object, *slot) && !object_export(object, name);
            if (*slot == tracer->real || is_unbound || (!is_variable && object_holds(object, tracer->real)))
                object_patch(object, slot, is_below ? tracer->above : tracer->replacement);
        }
}

struct patching {
    uint64_t state;   /* Stands for all that the choice of imports depends on, and for the unloads so far. */
    size_t done, met; /* The first `done` objects of the loader's list have been patched in that state. */
    bool is_pending;
};

static int patch_object(struct dl_phdr_info *object, size_t size, void *argument) {
    struct patching *patching = argument;
    (void)size;
    if (patching->met++ < patching->done)
        return 0;
    if (!object_is_relocated(object))
        patching->is_pending = true;
    else if (!object_holds(object, patch_object))
        object_visit_imports(object, patch_import, true);
    patching->done += !patching->is_pending;
    return 0;
}

/* A program may load hundreds of libraries one by one. False if an object is not ready yet. */
static bool patch_new_objects(uint64_t unloads) {
    static struct patching last;
    uint64_t state = ((tracers_wanted_kinds() * HASH_FACTOR) + unloads) * HASH_FACTOR + (uintptr_t)engine_locks;
    for (const struct tracer *tracer = __start_pex_tracers; tracer < __stop_pex_tracers; tracer++)
        state = state * HASH_FACTOR + 4 * (uintptr_t)tracer->real + 2 * (tracer->goes_below && tracer->bypass) +
                tracer->is_needless;
    struct patching patching = {.state = state, .done = state == last.state ? last.done : 0};
    objects_walk(patch_object, &patching);
    last = patching;
    return !patching.is_pending;
}

static void go_below_sanitizer(void) {
    bool is_any_new = false;
    for (struct tracer *tracer = __start_pex_tracers; tracer < __stop_pex_tracers; tracer++)
        if (tracer->kinds & trace_kinds && !tracer->goes_below && is_intercepted(tracer->name, tracer->real))
            is_any_new = tracer->goes_below = true;
    if (is_any_new) {
        locks_ignore_loader();
        detours_install();
    }
}

struct changes {
    unsigned long long loads, unloads;
};

static int count_changes(struct dl_phdr_info *object, size_t size, void *changes) {
    (void)size;
    *(struct changes *)changes = (struct changes){object->dlpi_adds, object->dlpi_subs};
    return 1;
}

void tracers_patch_got(void) {
    static struct changes seen;
    static uint64_t kinds_seen;
    struct changes now = {0};
    uint64_t kinds = tracers_wanted_kinds();
    if (kinds)
        objects_walk(count_changes, &now);
    if (!kinds || (now.loads == seen.loads && kinds == kinds_seen))
        return;
    int error = errno;
    if (now.unloads != seen.unloads) {
        unwind_forget();
        heap_images_forget();
    }
    bool is_any_wanted = false, is_pending = false;
    trace_muted++;
    for (struct tracer *tracer = __start_pex_tracers; tracer < __stop_pex_tracers; tracer++)
        if (tracer->kinds & kinds) {
            const void *former = tracer->real;
            tracer_resolve(tracer, now.unloads != seen.unloads || kinds != kinds_seen);
            if (tracer->real != former || kinds != kinds_seen)
                shortcuts_review(tracer);
            is_any_wanted = true;
        }
    if (is_any_wanted) {
        RUNTIMES_CALL(find_locks);
        if (kinds != kinds_seen)
            go_below_sanitizer();
        while (dlerror()) /* The second call frees the message. */
            continue;
        is_pending = !patch_new_objects(now.unloads);
    }
    seen = (struct changes){is_pending ? 0 : now.loads, now.unloads};
    kinds_seen = kinds;
    trace_muted--;
    errno = error;
}
