/* Goes on using its heap in a sandbox that allows only read, write and exit. */
#include <linux/seccomp.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

void *before(void) {
    return malloc(1000);
}

int main(void) {
    void *block = before();
    prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT);
    free(block);
    free(malloc(24));
    write(1, "done\n", 5);
    syscall(SYS_exit, 0);
}
