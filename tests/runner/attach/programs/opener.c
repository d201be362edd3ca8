/* A library that opens its sibling by bare name, which only its own RUNPATH leads to. */
#include <dlfcn.h>

int use_sibling(void) {
    void *sibling = dlopen("libsibling.so", RTLD_LAZY);
    return sibling ? ((int (*)(void))dlsym(sibling, "write_file"))() : -1;
}
