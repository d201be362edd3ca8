/* As a server does: the child enters an empty root directory, becomes nobody, writes 5 MB and forks three workers. */
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

static char block[1000000];

__attribute__((noinline)) void work(int file) {
    for (int i = 0; i < 5; i++)
        if (write(file, block, sizeof block) < 0)
            _exit(1);
}

__attribute__((noinline)) int serve(void) {
    return getuid() != 65534;
}

int main(int count, char **words) {
    int file = fileno(tmpfile()), status = 1;
    if (!fork()) {
        if (chroot(words[1]) || setgid(65534) || setuid(65534))
            return 1;
        work(file);
        for (int i = 0; i < 3; i++)
            fork() ? (void)wait(NULL) : _exit(serve());
        return 0;
    }
    wait(&status);
    return status != 0;
}
