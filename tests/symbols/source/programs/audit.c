/* A module that is never sampled. */
#include <stdio.h>

void audit(long total) {
    fprintf(stderr, "%ld\n", total);
}
