/* Each round has four events under a trace of calls, and four under a trace of the heap.
 *
 *     events ROUNDS calls|heap
 */
#include <stdlib.h>

static void *volatile held[1024];

__attribute__((noipa)) static long leaf(long x) {
    return 3 * x + 1;
}

__attribute__((noipa)) static long calls(long x) {
    return leaf(x) ^ x;
}

__attribute__((noipa)) static long allocates(long x) {
    for (long i = 2 * x; i < 2 * x + 2; i++) {
        free(held[i % 1024]);
        held[i % 1024] = malloc(16 + i % 200);
    }
    return x;
}

int main(int count, char **arguments) {
    long sum = 0, rounds = count == 3 ? atol(arguments[1]) : 0;
    for (long round = 0; round < rounds; round++)
        sum += *arguments[2] == 'c' ? calls(round) : allocates(round);
    return sum == 1;
}
