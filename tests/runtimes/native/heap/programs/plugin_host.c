/* Opens and closes a library three times. With -DPLUGIN it is that library, whose allocator is not exported. */
#include <dlfcn.h>
#include <stddef.h>

#ifdef PLUGIN
#define HIDDEN __attribute__((noipa, visibility("hidden")))

static _Alignas(16) char space[4096];
static volatile size_t used, freed;

HIDDEN void *je_malloc(size_t size) {
    return space + (used += size) - size;
}

HIDDEN void je_free(void *block) {
    freed += block != NULL;
}

void works(void) {
    je_free(je_malloc(96));
    freed = 0;
}
#else
int main(int count, char **words) {
    for (int round = 0; round < 3; round++) {
        void *library = dlopen(words[count - 1], RTLD_NOW);
        ((void (*)(void))dlsym(library, "works"))();
        dlclose(library);
    }
}
#endif
