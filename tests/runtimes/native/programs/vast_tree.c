/* Twenty functions call each other on 168,420 paths. It goes over them often enough for the gate to find them alone. */
#include "counted.h"

#define EACH_OF_FIVE(apply, name) apply(name##a) apply(name##b) apply(name##c) apply(name##d) apply(name##e)
#define EACH(apply) EACH_OF_FIVE(apply, a) EACH_OF_FIVE(apply, b) EACH_OF_FIVE(apply, c) EACH_OF_FIVE(apply, d)
#define LIST(name) branch_##name,
#define DEFINE(name)                                                                                                   \
    COUNTED void branch_##name(int depth) {                                                                            \
        for (int i = 0; depth && i < BRANCHES; i++)                                                                    \
            branches[i](depth - 1);                                                                                    \
        STAY();                                                                                                        \
    }

enum { BRANCHES = 20 };

static void (*branches[BRANCHES])(int);
EACH(DEFINE)
static void (*branches[BRANCHES])(int) = {EACH(LIST)};

int main(void) {
    for (int i = 0; i < 12 * BRANCHES; i++)
        branches[i % BRANCHES](3);
    return 0;
}
