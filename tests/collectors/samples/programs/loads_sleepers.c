/* Loads each library that it is given, and at once starts a thread that sleeps there. It is that library too. */
#include <dlfcn.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

void *sleeps(void *unused) {
    for (;;)
        pause();
    return unused;
}

int main(int count, char **arguments) {
    for (int at = 0; at < 1000; at++) /* So that the list of its mappings is slow to read. */
        mmap(NULL, 4096, at % 2 ? PROT_READ : PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (int at = 1; at < count; at++) {
        pthread_t thread;
        pthread_create(&thread, NULL, (void *(*)(void *))dlsym(dlopen(arguments[at], RTLD_NOW), "sleeps"), NULL);
        usleep(2000);
    }
    return usleep(500000);
}
