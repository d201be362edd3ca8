/* A library with a constructor that takes 0.05 s, and a destructor. */
#include "counted.h"

LEAF(plugin_leaf)

COUNTED __attribute__((constructor)) void plugin_begins(void) {
    burn(0.05);
    plugin_leaf();
}

COUNTED __attribute__((destructor)) void plugin_ends(void) {
    puts("closed");
    STAY();
}

COUNTED void plugin_work(void) {
    for (int i = 0; i < 10; i++)
        plugin_leaf();
    STAY();
}
