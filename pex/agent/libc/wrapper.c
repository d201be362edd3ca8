/* Finding the functions that the wrappers stand in for. */
#include "libc/wrapper.h"

#include <dlfcn.h>

SHARED struct wrapper __start_pex_wrappers[], __stop_pex_wrappers[];

void *wrapper_resolve(struct wrapper *wrapper) {
    return wrapper->real = dlsym(RTLD_NEXT, wrapper->name);
}

void wrappers_resolve(void) {
    for (struct wrapper *wrapper = __start_pex_wrappers; wrapper < __stop_pex_wrappers; wrapper++)
        wrapper_resolve(wrapper);
    dlerror(); /* An older library lacks some. The program must not find our error. */
}
