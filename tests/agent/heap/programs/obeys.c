/* A puppet: see tests/puppet.py. "make N" adds that many blocks of 48 bytes, and "free N" frees the latest. */
#include <fcntl.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void **latest;

void make(long count) {
    while (count--) {
        void **block = malloc(48);
        *block = latest;
        latest = block;
    }
}

void release(long count) {
    while (count--) {
        void **block = latest;
        latest = *block;
        free(block);
    }
    malloc_trim(0);
}

int main(int count, char **arguments) {
    int orders = open(arguments[count - 2], O_RDONLY), answers = open(arguments[count - 1], O_WRONLY);
    for (char line[64]; read(orders, memset(line, 0, sizeof line), sizeof line - 1) > 0;) {
        if (!strncmp(line, "make ", 5))
            make(atol(line + 5));
        if (!strncmp(line, "free ", 5))
            release(atol(line + 5));
        write(answers, line, snprintf(line, sizeof line, "%d\n", getpid()));
    }
}
