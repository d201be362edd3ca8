/* Pointing the program's imports at the agent. */
#include "agent/loader/got.h"

#include <dlfcn.h>
#include <string.h>

#include "agent/events/process/lifecycle.h"
#include "agent/events/tracer.h"
#include "agent/interposers/interposer.h"
#include "agent/loader/loading.h"
#include "agent/loader/objects.h"

/* See PIDFD_SPAWN in exec.c. */
static bool is_unexported(const char *name) {
    return !strncmp(name, "pidfd_spawn", strlen("pidfd_spawn"));
}

/* Some libraries, such as SQLite, make all their system calls through a table of variables. */
static void patch_import(const struct dl_phdr_info *object, const char *name, void **slot, bool is_variable) {
    static const struct interposer DLOPEN = {.name = "dlopen", .replacement = loading_dlopen, .real = dlopen};
    const struct interposer *interposer = !strcmp(name, DLOPEN.name)                          ? &DLOPEN
                                          : interposers_are_preloaded && !is_unexported(name) ? NULL
                                                                                              : interposer_named(name);
    if (interposer && (is_variable ? *slot == interposer->real : *slot != interposer->replacement))
        object_patch(object, slot, interposer->replacement);
}

static void patch_if_unexported(const struct dl_phdr_info *object, const char *name, void **slot, bool is_variable) {
    if (is_unexported(name))
        patch_import(object, name, slot, is_variable);
}

static int patch_object(struct dl_phdr_info *object, size_t size, void *visit) {
    (void)size;
    if (!object_holds(object, patch_object) && object_is_relocated(object))
        object_visit_imports(object, visit, false);
    return 0;
}

static void patch_all(void) {
    objects_walk(patch_object, patch_import);
    tracers_patch_got();
    loads_review(true);
}

void got_start_patching(void) {
    interposers_resolve();
    loading_watch(patch_all);
}

void got_patch_unexported(void) {
    if (interposer_named("pidfd_spawn"))
        objects_walk(patch_object, patch_if_unexported);
}
