/* Calls f 1,000 times, and then ends inside g in the way that its argument names. */
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "counted.h"

LEAF(f)
LEAF(after_exec)

COUNTED void g(char *program, const char *way) {
    if (!strcmp(way, "SIGSEGV"))
        *(volatile int *)(long)(touched - 1) = 0;
    if (!strcmp(way, "SIGKILL"))
        raise(SIGKILL);
    if (!strcmp(way, "exec"))
        execl(program, program, NULL);
    _exit(3);
}

int main(int count, char **arguments) {
    if (count == 1) {
        after_exec();
        return 0;
    }
    for (int i = 0; i < 1000; i++)
        f();
    g(arguments[0], arguments[1]);
    return 1;
}
