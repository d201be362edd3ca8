/* Exits with 11 from the handler of a crash, or with no crash.
 *
 *     handles_crash crash|recover|block
 */
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>

static sigjmp_buf safe;
static int recovers, *volatile nowhere;

static void on_crash(int number) {
    if (recovers)
        siglongjmp(safe, 1);
    exit(number);
}

__attribute__((noinline)) static void crashes(void) {
    *nowhere = 1;
}

int main(int count, char **arguments) {
    sigset_t all;
    sigfillset(&all);
    signal(SIGSEGV, on_crash);
    recovers = *arguments[count - 1] == 'r';
    if (*arguments[count - 1] == 'b')
        sigprocmask(SIG_BLOCK, &all, NULL);
    else if (!sigsetjmp(safe, 1))
        crashes();
    return 11;
}
