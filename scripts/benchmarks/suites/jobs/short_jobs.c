/* `forks N` forks so many children, one at a time. `programs N` starts this program so often. Each calls work() once.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile int sum;

__attribute__((noinline)) void work(void) {
    sum = sum * 3 + 1;
}

int main(int count, char **words) {
    if (count == 1) {
        work();
        return 0;
    }
    for (int left = atoi(words[2]); left--; wait(NULL))
        if (!fork()) {
            if (!strcmp(words[1], "programs"))
                execl(words[0], words[0], NULL);
            work();
            _exit(0);
        }
}
