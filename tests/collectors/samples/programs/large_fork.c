/* Forks with so many pages that each fork takes longer than an interval. */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "spin.h"

KEPT void in_child(void) {
    SPIN(50);
}

int main(void) {
    size_t size = 200 << 20;
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(memory, size, MADV_NOHUGEPAGE);
    memset(memory, 1, size);
    for (int child = 0, status; child < 4; child++) {
        if (!fork()) {
            in_child();
            _exit(child);
        }
        wait(&status);
        printf("%d\n", WEXITSTATUS(status));
    }
    return 0;
}
