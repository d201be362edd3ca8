/* A signal handler runs on a stack of its own, above the interrupted frames or below. It returns, or jumps out. */
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>

#include "counted.h"

enum { STACK_SIZE = 8192 }; /* The traditional SIGSTKSZ. */

static sigjmp_buf landing;

LEAF(in_handler)
LEAF(resumed)
LEAF(later)

COUNTED void handler(int number) {
    in_handler();
    if (number == SIGUSR2)
        siglongjmp(landing, 1);
}

COUNTED void interrupted(int number) {
    raise(number);
    resumed();
    STAY();
}

COUNTED void attempt(int number) {
    if (!sigsetjmp(landing, 1))
        interrupted(number);
    later();
    STAY();
}

int main(void) {
    char *below = mmap(NULL, 2 * STACK_SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) + STACK_SIZE;
    mprotect(below, STACK_SIZE, PROT_READ | PROT_WRITE);
    char above[STACK_SIZE];
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_ONSTACK};
    sigaction(SIGUSR1, &action, NULL);
    sigaction(SIGUSR2, &action, NULL);
    for (int round = 0; round < 20; round++) {
        sigaltstack(&(stack_t){.ss_sp = round < 10 ? below : above, .ss_size = STACK_SIZE}, NULL);
        attempt(round % 2 ? SIGUSR1 : SIGUSR2);
    }
    puts("done");
    return 0;
}
