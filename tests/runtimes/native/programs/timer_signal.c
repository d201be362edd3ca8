/* A fast timer interrupts tiny calls, and so the hooks. With an argument, the handler jumps out of whatever it finds.
 */
#include <setjmp.h>
#include <signal.h>
#include <sys/time.h>

#include "counted.h"

enum { SIGNALS = 2000 };

static volatile long signals, steps;
static volatile int jumps_out;
static sigjmp_buf landing;

LEAF(in_handler)
LEAF(later)

COUNTED void step(void) {
    steps++;
}

static inline __attribute__((always_inline)) void set_timer(void) {
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 20 + signals % 50}, NULL);
}

COUNTED void handler(int number) {
    in_handler();
    signals++;
    if (jumps_out)
        siglongjmp(landing, 1);
    if (signals < SIGNALS)
        set_timer();
}

COUNTED void work(void) {
    sigsetjmp(landing, 1);
    if (signals < SIGNALS)
        set_timer();
    while (signals < SIGNALS)
        step();
}

int main(int count, char **arguments) {
    jumps_out = count > 1;
    signal(SIGALRM, handler);
    work();
    later();
    tell(steps);
    return 0;
}
