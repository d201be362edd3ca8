/* Finding the functions that the wrappers stand in for. */
#include "agent/interposers/interposer.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>

#include "agent/loader/objects.h"

bool wrappers_are_preloaded;

bool is_definition(void *function) {
    Dl_info place;
    const ElfW(Sym) *symbol = NULL;
    return function && dladdr1(function, &place, (void **)&symbol, RTLD_DL_SYMENT) && symbol && symbol->st_shndx;
}

static int find_elsewhere(struct dl_phdr_info *object, size_t size, void *argument) {
    struct wrapper *wrapper = argument;
    const ElfW(Sym) *symbol = object_holds(object, find_elsewhere) ? NULL : object_export(object, wrapper->name);
    (void)size;
    if (symbol && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC)
        wrapper->real = (void *)(object->dlpi_addr + symbol->st_value);
    return wrapper->real != NULL;
}

/* Before glibc 2.34 it may be in a library such as librt, which dlopen has brought into no global scope. */
void *wrapper_resolve(struct wrapper *wrapper) {
    if (!(wrapper->real = dlsym(RTLD_NEXT, wrapper->name)))
        objects_walk(find_elsewhere, wrapper);
    return wrapper->real;
}

void wrappers_resolve(void) {
    for (struct wrapper *wrapper = __start_pex_wrappers; wrapper < __stop_pex_wrappers; wrapper++) {
        /* Attached, we come after nothing but the C library, and the program may have a stand-in of its own. */
        void *first = wrappers_are_preloaded || wrapper->real ? NULL : dlsym(RTLD_DEFAULT, wrapper->name);
        if (first != wrapper->stand_in && is_definition(first))
            wrapper->real = first;
        else if (!wrapper->real)
            wrapper_resolve(wrapper);
    }
    dlerror(); /* An older library lacks some. The program must not find our error. */
}

const struct wrapper *wrapper_named(const char *name) {
    for (struct wrapper *wrapper = __start_pex_wrappers; wrapper < __stop_pex_wrappers; wrapper++)
        if (wrapper->real && !strcmp(name, wrapper->name))
            return wrapper;
    return NULL;
}
