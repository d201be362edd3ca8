/* Recurses by two ways at random, so that hardly any two samples have the same stack. */
#include <stdlib.h>

#include "spin.h"

static unsigned long state = 1;

KEPT void descend(int depth) {
    state = state * 6364136223846793005UL + 1;
    if (!depth)
        for (int round = 0; round < 1000; round++)
            sink += round;
    else if (state >> 63)
        descend(depth - 1), sink++;
    else
        descend(depth - 1), sink--;
}

int main(int count, char **arguments) {
    REPEAT(atof(arguments[count - 1]), 100) descend(200);
    return 0;
}
