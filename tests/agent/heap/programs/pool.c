/* Jobs that hold memory together or in turn. The first argument says which. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MB = 1000000, WORKERS = 3, NOBODY = 65534 };

void *parent(long megabytes) {
    return malloc(megabytes * MB);
}

void *child(long megabytes) {
    return malloc(megabytes * MB);
}

static void together(void) {
    int ready[2], done[2];
    char byte;
    pipe(ready), pipe(done);
    void *inherited = parent(5);
    for (int worker = 1; worker <= WORKERS; worker++)
        if (!fork()) {
            free(inherited);
            void *block = child(10 * worker);
            close(done[1]);
            write(ready[1], "", 1);
            read(done[0], &byte, 1);
            free(block);
            exit(0);
        }
    for (int worker = 1; worker <= WORKERS; worker++)
        read(ready[0], &byte, 1);
    close(done[1]);
    while (wait(NULL) > 0)
        continue;
}

/* No child frees its block, and none is reaped. */
static void in_turn(const char *ending, long last_megabytes, int as_nobody) {
    parent(5);
    for (int worker = 1; worker <= WORKERS; worker++) {
        if (!fork()) {
            if (as_nobody && setuid(NOBODY))
                abort();
            child(worker == 2 ? 30 : 20);
            if (!strcmp(ending, "kill"))
                raise(SIGKILL);
            if (!strcmp(ending, "exec"))
                execl("/bin/true", "true", NULL);
            exit(0);
        }
        siginfo_t about;
        waitid(P_ALL, 0, &about, WEXITED | WNOWAIT);
        if (worker < WORKERS)
            wait(NULL);
    }
    free(parent(last_megabytes));
}

/* The child runs this program anew as another user, and holds more than the parent ever does. */
static void as_two_users(const char *program) {
    int ready[2];
    char byte;
    pipe(ready);
    parent(5);
    pid_t holder = fork();
    if (!holder && dup2(ready[1], 1) == 1 && !setuid(NOBODY))
        execl(program, program, "hold", NULL);
    read(ready[0], &byte, 1);
    usleep(100000);
    free(parent(20));
    usleep(100000);
    kill(holder, SIGKILL);
    wait(NULL);
}

int main(int count, char **arguments) {
    if (count == 1)
        together();
    else if (!strcmp(arguments[1], "users"))
        as_two_users(arguments[0]);
    else if (!strcmp(arguments[1], "hold"))
        child(30), write(1, "", 1), pause();
    else
        in_turn(arguments[1], atol(arguments[2]), count > 3);
}
