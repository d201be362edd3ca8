/* The parent calls f 5 times, and two children 10 times each, after returning from the function that made them. */
#include <sys/wait.h>
#include <unistd.h>

#include "counted.h"

LEAF(f)

COUNTED int is_child(void) {
    return fork() == 0;
}

int main(void) {
    for (int i = 0; i < 5; i++)
        f();
    if (is_child() || is_child())
        for (int i = 0; i < 10; i++)
            f();
    while (wait(NULL) > 0)
        continue;
    return 0;
}
