/* Loads the first library, and once it has read a line the second. It prints how each went. */
#include <dlfcn.h>
#include <stdio.h>

int main(int count, char **libraries) {
    for (int i = 1; i < count; i++) {
        puts(dlopen(libraries[i], RTLD_NOW) ? "loaded" : dlerror());
        fflush(stdout);
        getchar();
    }
}
