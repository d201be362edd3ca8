/* Has walks_stack.c print its stack, two calls deep. */
#include "counted.h"

void show_callers(void);

COUNTED void inner(void) {
    show_callers();
    STAY();
}

int main(void) {
    inner();
    STAY();
}
