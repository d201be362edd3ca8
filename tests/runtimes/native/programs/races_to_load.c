/* Each argument is a library. A thread for each keeps opening it, calling it and closing it, all at once. */
#include <dlfcn.h>
#include <pthread.h>

#include "counted.h"

COUNTED void *cycle(void *path) {
    for (int round = 0; round < 50; round++) {
        void *library = dlopen(path, RTLD_NOW);
        ((void (*)(void))dlsym(library, "small_work"))();
        dlclose(library);
    }
    return NULL;
}

int main(int count, char **arguments) {
    pthread_t threads[count];
    for (int i = 1; i < count; i++)
        pthread_create(&threads[i], NULL, cycle, arguments[i]);
    for (int i = 1; i < count; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
