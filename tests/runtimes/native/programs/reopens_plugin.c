/* Opens a plugin through a library of its own, calls it and closes it, three times. It uses a system library too. */
#include <dlfcn.h>
#include <math.h>

#include "counted.h"

void *open_plugin(void);

LEAF(later)

int main(int count, char **arguments) {
    for (int round = 0; round < 3; round++) {
        void *plugin = open_plugin();
        ((void (*)(void))dlsym(plugin, "plugin_work"))();
        dlclose(plugin);
        later();
    }
    printf("%f\n", tgamma(count + 0.5));
    return 0;
}
