/* Its own malloc raises a signal when it is asked for one of two sizes. The handler jumps out of it, or only within
 * itself. With an argument, the handler has a stack of its own. */
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>

#define APART __attribute__((noinline))

enum { JUMPS_OUT = 1001, JUMPS_WITHIN = 1002, STACK_SIZE = 1 << 16 };

void *__libc_malloc(size_t size);
void __libc_free(void *block);

static sigjmp_buf outside, inside;
void *volatile kept;

APART void *malloc(size_t size) {
    if (size == JUMPS_OUT || size == JUMPS_WITHIN)
        raise(size == JUMPS_OUT ? SIGUSR1 : SIGUSR2);
    return __libc_malloc(size);
}

APART void free(void *block) {
    __libc_free(block);
}

static void handle(int number) {
    if (!sigsetjmp(inside, 0))
        siglongjmp(number == SIGUSR1 ? outside : inside, 1);
}

APART void gives_up(void) {
    if (!sigsetjmp(outside, 1))
        kept = malloc(JUMPS_OUT);
}

APART void goes_on(void) {
    kept = malloc(JUMPS_WITHIN);
}

APART void afterwards(void) {
    kept = malloc(50);
}

int main(int count, char **arguments) {
    static char stack[STACK_SIZE];
    (void)arguments;
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    for (int number = SIGUSR1; number <= SIGUSR2; number += SIGUSR2 - SIGUSR1)
        sigaction(number, &(struct sigaction){.sa_handler = handle, .sa_flags = count > 1 ? SA_ONSTACK : 0}, NULL);
    for (int round = 0; round < 3; round++) {
        gives_up();
        afterwards();
        goes_on();
        afterwards();
    }
    puts("done");
}
