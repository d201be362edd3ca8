/* Allocates below each of 2^15 paths. The last function is first called when they have taken all the storage. */
#include <stdlib.h>

void keeps(void) {
    malloc(10);
}

void frees(void) {
    free(malloc(100));
}

void left(int depth), right(int depth);

#define BRANCH(name)                                                                                                   \
    void name(int depth) {                                                                                             \
        if (depth) {                                                                                                   \
            left(depth - 1);                                                                                           \
            right(depth - 1);                                                                                          \
        } else {                                                                                                       \
            keeps();                                                                                                   \
            frees();                                                                                                   \
        }                                                                                                              \
    }

BRANCH(left)
BRANCH(right)

void spikes(void) {
    free(malloc(5000000));
}

int main(void) {
    left(15);
    spikes();
}
