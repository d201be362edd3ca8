/* A library of the program's own, for LD_PRELOAD. */
#include <unistd.h>

pid_t getppid(void) {
    return 4711;
}
