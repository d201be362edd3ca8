/* Finding the functions that the interposers replace. */
#include "agent/interposers/interposer.h"

#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <link.h>
#include <string.h>

#include "agent/loader/objects.h"

bool interposers_are_preloaded;

bool is_definition(void *function) {
    Dl_info found;
    const ElfW(Sym) *symbol = NULL;
    return function && dladdr1(function, &found, (void **)&symbol, RTLD_DL_SYMENT) && symbol && symbol->st_shndx;
}

/* Before glibc 2.36, dlsym gives a sanitizer the oldest of a function's versions. */
bool is_intercepted(const char *name, const void *real) {
    char interceptor[64] = "__interceptor_";
    bool has_versions = !strncmp(name, "posix_spawn", strlen("posix_spawn")) || !strcmp(name, "pthread_kill");
    strncat(interceptor, name, sizeof interceptor - sizeof "__interceptor_");
    const void *found = objects_find_rare(interceptor);
    Dl_info sanitizer, owner;
    return found && dladdr(found, &sanitizer) && dladdr(real, &owner) && owner.dli_fbase == sanitizer.dli_fbase &&
           (!has_versions || strverscmp(gnu_get_libc_version(), "2.36") >= 0);
}

static int find_elsewhere(struct dl_phdr_info *object, size_t size, void *argument) {
    struct interposer *interposer = argument;
    (void)size;
    if (!object_holds(object, find_elsewhere))
        interposer->real = object_function(object, interposer->name);
    return interposer->real != NULL;
}

/* Before glibc 2.34 it may be in a library such as librt, which dlopen has brought into no global scope. */
void *interposer_resolve(struct interposer *interposer) {
    if (!(interposer->real = dlsym(RTLD_NEXT, interposer->name)))
        objects_walk(find_elsewhere, interposer);
    return interposer->real;
}

void interposers_resolve(void) {
    for (struct interposer *interposer = __start_pex_interposers; interposer < __stop_pex_interposers; interposer++) {
        if (interposer->is_unexported && !objects_may_export(interposer->name))
            continue;
        /* Attached, we come after nothing but the C library, and the program may have a replacement of its own. */
        void *first = interposers_are_preloaded || interposer->real ? NULL : dlsym(RTLD_DEFAULT, interposer->name);
        if (first != interposer->replacement && is_definition(first))
            interposer->real = first;
        else if (!interposer->real)
            interposer_resolve(interposer);
    }
    dlerror(); /* An older library lacks some. The program must not find our error. */
}

const struct interposer *interposer_named(const char *name) {
    for (struct interposer *interposer = __start_pex_interposers; interposer < __stop_pex_interposers; interposer++)
        if (interposer->real && !strcmp(name, interposer->name))
            return interposer;
    return NULL;
}
