/* A timer's handler runs while a library is opened, and so while the agent waits for that library's plan. */
#include <dlfcn.h>
#include <signal.h>
#include <unistd.h>

#include "counted.h"

static volatile long signals;

LEAF(in_handler)

COUNTED void handler(int number) {
    in_handler();
    signals++;
}

int main(int count, char **arguments) {
    signal(SIGALRM, handler);
    ualarm(500, 500);
    void *library = dlopen(arguments[1], RTLD_NOW);
    signal(SIGALRM, SIG_IGN);
    tell(signals);
    return !library;
}
