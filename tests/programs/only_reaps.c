/* Imports no function to wait with but those for children. With an argument it uses waitid, and otherwise wait. */
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

int reap(int uses_waitid) {
    siginfo_t child;
    return (uses_waitid ? waitid(P_ALL, 0, &child, WEXITED) : wait(NULL)) < 0;
}

int main(int count, char **words) {
    (void)words;
    if (fork())
        return reap(count > 1);
    while (clock() < CLOCKS_PER_SEC / 25)
        continue;
}
