/* A timer's handler frees blocks while the program makes and frees others. Each size has a list of its own in glibc's
 * cache, with room to spare, so the allocator itself bears that. */
#include <signal.h>
#include <stdlib.h>
#include <sys/time.h>

enum { ROUNDS = 500000 };

static void *volatile doomed;

void on_timer(int number) {
    (void)number;
    free(doomed);
    doomed = NULL;
}

void *for_handler(void) {
    return malloc(200);
}

void churn(void) {
    free(malloc(24));
}

int main(void) {
    free(for_handler());
    churn();
    signal(SIGALRM, on_timer);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 50}, {0, 50}}, NULL);
    for (int round = 1; round < ROUNDS; round++) {
        if (!doomed)
            doomed = for_handler();
        churn();
    }
    signal(SIGALRM, SIG_IGN);
    free(doomed);
}
