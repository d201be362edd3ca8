/* Two coroutines take turns with the main program. One's stack lies above main's frame, and the other's far below. */
#include <ucontext.h>

#include "counted.h"

enum { STACK_SIZE = 1 << 16, TURNS = 10 };

static ucontext_t home, contexts[2];

LEAF(in_first)
LEAF(in_second)
LEAF(later)

COUNTED void yield(int number) {
    swapcontext(&contexts[number], &home);
    STAY();
}

COUNTED void first(void) {
    for (int turn = 0; turn < TURNS; turn++) {
        in_first();
        yield(0);
    }
}

COUNTED void second(void) {
    for (int turn = 0; turn < TURNS; turn++) {
        in_second();
        yield(1);
    }
}

COUNTED void resume(int number) {
    swapcontext(&home, &contexts[number]);
    later();
    STAY();
}

int main(void) {
    char above[STACK_SIZE];
    for (int number = 0; number < 2; number++) {
        getcontext(&contexts[number]);
        contexts[number].uc_stack = (stack_t){.ss_sp = number ? malloc(STACK_SIZE) : above, .ss_size = STACK_SIZE};
        contexts[number].uc_link = &home;
        makecontext(&contexts[number], number ? second : first, 0);
    }
    for (int turn = 0; turn < 2 * (TURNS + 1); turn++)
        resume(turn % 2);
    puts("done");
    return 0;
}
