/* Finds free addresses by mapping and unmapping them, and then takes them with MAP_FIXED, as a program with one thread
 * may. Prints how often something else had come into such a hole. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { ROUNDS = 40, PAGE = 4096, SIZE = 64 << 20, BLOCKS = 2000, FLAGS = MAP_PRIVATE | MAP_ANONYMOUS };

void *volatile kept;

int main(void) {
    int intrusions = 0;
    free(kept = malloc(1));
    for (int round = 0; round < ROUNDS; round++) {
        char *hole = mmap(NULL, SIZE, PROT_NONE, FLAGS, -1, 0);
        munmap(hole, SIZE);
        for (int block = 0; block < BLOCKS; block++)
            kept = malloc(block % 2 ? 600 : 100); /* These come from the program break. */
        if (mmap(hole, SIZE, PROT_READ | PROT_WRITE, FLAGS | MAP_FIXED_NOREPLACE, -1, 0) == hole)
            memset(hole, 1, 4 * PAGE);
        else
            intrusions++;
    }
    printf("%d\n", intrusions);
}
