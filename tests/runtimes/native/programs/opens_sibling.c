/* A library that opens another by its bare name, which only its own run path can find. */
#include <dlfcn.h>

#include "counted.h"

COUNTED void *open_plugin(void) {
    void *plugin = dlopen("libplugin.so", RTLD_LAZY);
    if (!plugin)
        puts(dlerror());
    return plugin;
}
