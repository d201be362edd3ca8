/* Takes 131,071 different paths through two functions. */
#include "counted.h"

void right(int levels);

COUNTED void left(int levels) {
    if (levels)
        left(levels - 1), right(levels - 1);
    STAY();
}

COUNTED void right(int levels) {
    if (levels)
        left(levels - 1), right(levels - 1);
    touched = 1;
}

int main(void) {
    left(16);
    return 0;
}
