/* Runs a query in turns through two copies of SQLite's library, and with a third argument forks halfway. Prints the
 * second copy's CPU time in microseconds, and the number of perf events in its maps. */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static const char QUERY[] = "with recursive n(i) as (select 1 union all select i + 1 from n where i < 1500) "
                            "select count(*) from (select printf('%x', i * 7919 % 1009) as k from n group by k)";

int main(int count, char **arguments) {
    int (*execute[2])(void *, const char *, void *, void *, void *), status = 0, events = 0;
    void *database[2];
    for (int copy = 0; copy < 2; copy++) {
        void *library = dlopen(arguments[1 + copy], RTLD_NOW);
        int (*open)(const char *, void **) = dlsym(library, "sqlite3_open");
        execute[copy] = dlsym(library, "sqlite3_exec");
        status |= open(":memory:", &database[copy]);
    }
    clock_t spent = 0;
    pid_t child = -1;
    for (int round = 0; round < 100; round++) {
        if (count > 3 && round == 50)
            child = fork();
        status |= execute[0](database[0], QUERY, NULL, NULL, NULL);
        clock_t began = clock();
        status |= execute[1](database[1], QUERY, NULL, NULL, NULL);
        spent += clock() - began;
    }
    if (child > 0 && !status)
        wait(&status);
    char line[512];
    for (FILE *maps = fopen("/proc/self/maps", "r"); fgets(line, sizeof line, maps);)
        events += !!strstr(line, "perf_event");
    printf("%ld %d\n", spent, events);
    return !!status;
}
