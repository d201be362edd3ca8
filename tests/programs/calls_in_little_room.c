/* Makes so many calls, and prints how many kB of a session's files it has mapped. With a second argument it first
 * lowers its `ulimit -v` to what it has, and raises it again half-way. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

__attribute__((noinline)) void leaf(void) {
    __asm__ volatile("nop; nop; nop; nop; nop");
}

static long mapped_kb(const char *ending) {
    char line[1024];
    long total = 0, start, end;
    FILE *maps = fopen("/proc/self/maps", "r");
    while (fgets(line, sizeof line, maps))
        if (strstr(line, ending) && sscanf(line, "%lx-%lx", &start, &end) == 2)
            total += (end - start) / 1024;
    fclose(maps);
    return total;
}

int main(int count, char **arguments) {
    long calls = atol(arguments[1]);
    struct rlimit before;
    getrlimit(RLIMIT_AS, &before);
    for (long i = 0; i < calls; i++) {
        leaf();
        if (count > 2 && (i == 0 || i == calls / 2))
            setrlimit(RLIMIT_AS, i ? &before : &(struct rlimit){0, before.rlim_max});
    }
    printf("%ld\n", mapped_kb("/events\n") + mapped_kb("/calls\n"));
}
