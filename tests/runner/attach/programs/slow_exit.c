/* Spends 300 ms of CPU time in an exit handler. */
#include <stdlib.h>
#include <time.h>

static void linger(void) {
    for (clock_t end = clock() + CLOCKS_PER_SEC * 3 / 10; clock() < end;) {
    }
}

int exit_slowly(void) {
    return atexit(linger);
}
