/* Starts children that borrow its stack. Some run a program, and some fail to. */
#include <sys/wait.h>
#include <unistd.h>

#include "counted.h"

LEAF(later)

COUNTED void become(const char *program) {
    execl(program, program, NULL);
    _exit(7);
}

COUNTED int spawn(const char *program) {
    int status;
    pid_t child = vfork();
    if (!child)
        become(program);
    later();
    waitpid(child, &status, 0);
    return WEXITSTATUS(status);
}

int main(void) {
    for (int round = 0; round < 6; round++)
        printf("%d\n", spawn(round % 2 ? "/bin/true" : "/nowhere"));
    return 0;
}
