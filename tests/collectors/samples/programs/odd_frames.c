/* Spends its time below frames that are hard to unwind. None of them has a frame pointer, unless it must. */
#include <alloca.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "spin.h"

KEPT void in_vdso(void) {
    struct timespec now;
    REPEAT(120, 10000) clock_gettime(CLOCK_MONOTONIC, &now);
}

KEPT void through_stub(void) {
    static const char *volatile text = "";
    REPEAT(120, 100000) sink += strlen(text);
}

KEPT void handler(int number) {
    SPIN(120);
    usleep(200000);
    sink += number;
}

KEPT void signalled(int flags) {
    sigaltstack(&(stack_t){.ss_sp = malloc(1 << 20), .ss_size = 1 << 20}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, NULL);
    raise(SIGUSR1);
    sink++;
}

KEPT void with_alloca(size_t size) {
    volatile char *room = alloca(size);
    room[0] = 1;
    SPIN(120);
    usleep(200000);
    sink += room[0];
}

KEPT void recurses(int depth) {
    if (depth)
        recurses(depth - 1);
    else
        SPIN(120);
    sink++;
}

KEPT __attribute__((constructor)) void before_main(void) {
    SPIN(120);
}

int main(int count, char **arguments) {
    in_vdso();
    through_stub();
    signalled(0);
    signalled(SA_ONSTACK);
    with_alloca(3000 * count);
    recurses(300);
    return 0;
}
