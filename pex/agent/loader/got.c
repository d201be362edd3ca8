/* Pointing the program's imports at the agent. */
#include "agent/loader/got.h"

#include <dlfcn.h>
#include <string.h>

#include "agent/events/process/loads.h"
#include "agent/events/tracer.h"
#include "agent/interposers/interposer.h"
#include "agent/loader/loading.h"
#include "agent/loader/objects.h"

/* See PIDFD_SPAWN in exec.c. */
static bool is_unexported(const char *name) {
    return !strncmp(name, "pidfd_spawn", strlen("pidfd_spawn"));
}

/* Some libraries, such as SQLite, make all their system calls through a table of variables. */
static void divert_import(const struct dl_phdr_info *object, const char *name, void **slot, bool is_variable) {
    static const struct wrapper DLOPEN = {.name = "dlopen", .stand_in = loading_dlopen, .real = dlopen};
    const struct wrapper *wrapper = !strcmp(name, DLOPEN.name)                       ? &DLOPEN
                                    : wrappers_are_preloaded && !is_unexported(name) ? NULL
                                                                                     : wrapper_named(name);
    if (wrapper && (is_variable ? *slot == wrapper->real : *slot != wrapper->stand_in))
        object_patch(object, slot, wrapper->stand_in);
}

static void divert_if_unexported(const struct dl_phdr_info *object, const char *name, void **slot, bool is_variable) {
    if (is_unexported(name))
        divert_import(object, name, slot, is_variable);
}

static int divert_object(struct dl_phdr_info *object, size_t size, void *visit) {
    (void)size;
    if (!object_holds(object, divert_object) && object_is_relocated(object))
        object_visit_imports(object, visit);
    return 0;
}

static void divert_all(void) {
    objects_walk(divert_object, divert_import);
    tracers_divert();
    loads_review(true);
}

void divert_start(void) {
    wrappers_resolve();
    loading_watch(divert_all);
}

void divert_unexported(void) {
    if (wrapper_named("pidfd_spawn"))
        objects_walk(divert_object, divert_if_unexported);
}
