/* Two threads check their own arithmetic for ever, a third sleeps, and a fourth keeps starting short ones.
 * With an argument, four such threads do that with no pause.
 * The main thread answers each line of input: a number has it call f so often, "open" opens and calls the plugin, and
 * "code" asks whether its code is as it was at the start. */
#include <dlfcn.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "counted.h"

extern const char __executable_start[], etext[];

LEAF(f)

COUNTED long triple(long number) {
    return 3 * number;
}

COUNTED double half(double number) {
    return number / 2;
}

COUNTED void check(long number) {
    if (triple(number) != 3 * number || half(2.0 * number) != number)
        abort();
}

COUNTED void spin(void) {
    for (long number = 0;; number++) {
        check(number);
        if (number % 20000 == 0)
            usleep(1000);
    }
}

COUNTED void *spinner(void *unused) {
    spin();
    STAY();
    return NULL;
}

COUNTED void *sleeper(void *unused) {
    sleep(100000);
    abort();
}

COUNTED void *short_lived(void *unused) {
    check(1);
    return NULL;
}

COUNTED void *starter(void *hurries) {
    for (pthread_t thread; !pthread_create(&thread, NULL, short_lived, NULL); hurries || usleep(2000))
        pthread_join(thread, NULL);
    abort();
}

COUNTED void serve(const char *code, size_t size) {
    char line[64];
    for (puts("ready"); fgets(line, sizeof line, stdin);) {
        for (int calls = atoi(line); calls--;)
            f();
        if (!strcmp(line, "open\n"))
            ((void (*)(void))dlsym(dlopen("./libplugin.so", RTLD_NOW), "plugin_work"))();
        puts(strcmp(line, "code\n") ? "done" : memcmp(code, __executable_start, size) ? "changed" : "same");
    }
}

int main(int argc, char **argv) {
    size_t size = etext - __executable_start;
    const char *code = memcpy(malloc(size), __executable_start, size);
    void *(*bodies[])(void *) = {spinner, spinner, sleeper, starter, starter, starter, starter};
    pthread_t thread;
    setlinebuf(stdout);
    for (int i = 0; i < (argc > 1 ? 7 : 4); i++)
        pthread_create(&thread, NULL, bodies[i], argv[1]);
    serve(code, size);
    return 0;
}
