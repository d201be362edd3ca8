/* A server that has copied the addresses of malloc and free. A number asks it to leak that many bytes. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define APART __attribute__((noinline))

static void *(*volatile allocate)(size_t);
static void (*volatile release)(void *);
void *volatile kept;

APART void tidies(void) {
    release(kept = malloc(100));
    free(kept = allocate(10));
    kept = NULL;
}

APART void serves(void) {
    char line[64], before[32];
    memcpy(before, (void *)allocate, sizeof before);
    for (puts("ready"); fgets(line, sizeof line, stdin);) {
        if (*line == 'c') {
            puts(memcmp(before, (void *)allocate, sizeof before) ? "changed" : "same");
            continue;
        }
        tidies();
        kept = allocate(atoi(line)); /* leaks */
        puts("done");
    }
}

int main(void) {
    allocate = malloc;
    release = free;
    setlinebuf(stdout);
    serves(); /* serves */
    return kept == &kept;
}
