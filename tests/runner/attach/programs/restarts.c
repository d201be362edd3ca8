/* Calls `work` at its start and for each line. The line ePATH execs a program, and fPATH does so in a child. */
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

__attribute__((noinline)) void work(void) {
    puts("ready");
    fflush(stdout);
}

int main(void) {
    char line[4096];
    for (work(); fgets(line, sizeof line, stdin); work()) {
        line[strcspn(line, "\n")] = 0;
        if (*line == 'e' || (*line == 'f' && !fork()))
            return execl(line + 1, line + 1, NULL);
        if (*line == 'f')
            return wait(NULL) < 0;
    }
    return 0;
}
