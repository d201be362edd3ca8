/* Ends in the way that its argument names. None but the last runs the exit handlers. */
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int count, char **words) {
    if (!strcmp(words[1], "daemon"))
        return daemon(1, 1);
    if (!strcmp(words[1], "quick_exit"))
        quick_exit(0);
    if (!strcmp(words[1], "syscall"))
        syscall(SYS_exit_group, 0);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, 0});
}
