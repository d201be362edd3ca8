/* Finding the functions that the wrappers stand in for. */
#include "libc/wrapper.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>

SHARED struct wrapper __start_pex_wrappers[], __stop_pex_wrappers[];

bool wrappers_are_preloaded;

bool is_definition(void *function) {
    Dl_info place;
    const ElfW(Sym) *symbol = NULL;
    return function && dladdr1(function, &place, (void **)&symbol, RTLD_DL_SYMENT) && symbol && symbol->st_shndx;
}

void *wrapper_resolve(struct wrapper *wrapper) {
    return wrapper->real = dlsym(RTLD_NEXT, wrapper->name);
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
