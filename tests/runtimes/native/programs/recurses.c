/* Recurses 100,000 deep, and then 10 deep to a sleep of 0.1 s. */
#include <unistd.h>

#include "counted.h"

LEAF(later)

COUNTED void deep(int levels) {
    if (levels)
        deep(levels - 1);
    STAY();
}

COUNTED void sleeper(int levels) {
    if (levels)
        sleeper(levels - 1);
    else
        usleep(100000);
    STAY();
}

int main(void) {
    deep(100000);
    sleeper(10);
    later();
    return 0;
}
