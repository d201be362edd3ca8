/* Starts the program in its second argument, in the way that the first names. */
#include <fcntl.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int count, char **words) {
    if (!strcmp(words[1], "execveat"))
        execveat(open(words[2], O_PATH | O_CLOEXEC), "", words + 2, environ, AT_EMPTY_PATH);
    else if (!strcmp(words[1], "syscall-execve"))
        syscall(SYS_execve, words[2], words + 2, environ);
    else if (!strcmp(words[1], "syscall-execveat"))
        syscall(SYS_execveat, AT_FDCWD, words[2], words + 2, environ, 0);
    else if (!strcmp(words[1], "as-nobody") && !setgid(65534) && !setuid(65534))
        execv(words[2], words + 2);
    return 1;
}
