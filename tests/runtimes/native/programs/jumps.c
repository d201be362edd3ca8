/* Leaves two frames by longjmp. The next call is made from deeper in the stack than they were. */
#include <alloca.h>
#include <setjmp.h>

#include "counted.h"

static jmp_buf landing;

COUNTED void later(volatile char *room) {
    *room = 1;
}

COUNTED void inner(int round) {
    longjmp(landing, round + 1);
}

COUNTED void outer(int round) {
    inner(round);
    STAY();
}

COUNTED void attempt(int round) {
    if (!setjmp(landing))
        outer(round);
    later(alloca(4096 + touched));
    STAY();
}

int main(void) {
    for (int round = 0; round < 100; round++)
        attempt(round);
    puts("landed");
    return 0;
}
