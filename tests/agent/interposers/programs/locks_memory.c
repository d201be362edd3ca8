/* Locks its memory under a limit of so many KB, and says which of its parts are locked. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

static char secret[1 << 20];

__attribute__((noinline)) int is_locked(const void *address) {
    char line[512];
    unsigned long start, end;
    int is_inside = 0, found = 0;
    FILE *maps = fopen("/proc/self/smaps", "r");
    while (fgets(line, sizeof line, maps))
        if (sscanf(line, "%lx-%lx ", &start, &end) == 2)
            is_inside = start <= (unsigned long)address && (unsigned long)address < end;
        else if (is_inside && !strncmp(line, "VmFlags:", 8))
            found = strstr(line, " lo") != NULL;
    fclose(maps);
    return found;
}

int main(int count, char **words) {
    int local = 0;
    struct rlimit limit = {atol(words[1]) << 10, atol(words[1]) << 10};
    if (setrlimit(RLIMIT_MEMLOCK, &limit) || mlockall(MCL_CURRENT | MCL_FUTURE))
        return puts("refused") < 0;
    char *later = mmap(NULL, 1 << 18, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    printf("locked %d %d %d %d\n", is_locked(secret), is_locked(&local), is_locked(stdout), is_locked(later));
}
