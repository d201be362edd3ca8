/* A timer interrupts tiny calls, and so the hooks. The first argument says what its handler does:
 *
 *   busy     makes many calls
 *   jump     jumps out, to a loop in which nothing returns
 *   switch   switches between two contexts
 *
 * With a second argument the handler is reset at each signal, and the agent cannot defer such a signal. */
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>
#include <ucontext.h>

#include "counted.h"

enum { SIGNALS = 200, CALLS_IN_HANDLER = 1000, VALUE = 4321 };

static volatile long signals, steps[2];
static volatile int running;
static struct sigaction action;
static timer_t timer;
static sigjmp_buf landing;
static ucontext_t contexts[2];
static char way, second_stack[1 << 18];

LEAF(in_handler)
LEAF(later)

COUNTED void step(int context) {
    steps[context]++;
}

/* A periodic timer could expire while the handler is reset, which would kill the program. */
static inline __attribute__((always_inline)) void set_timer(void) {
    timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 500000}, NULL);
}

COUNTED void handler(int number, siginfo_t *about, void *context) {
    if (about->si_code != SI_TIMER || about->si_value.sival_int != VALUE)
        abort();
    sigaction(SIGALRM, &action, NULL);
    signals++;
    for (int call = 0; call < CALLS_IN_HANDLER; call++)
        in_handler();
    if (signals < SIGNALS)
        set_timer();
    if (way == 'j')
        siglongjmp(landing, 1);
    if (way == 's') {
        running = !running;
        swapcontext(&contexts[!running], &contexts[running]);
    }
}

COUNTED void second(void) {
    sigprocmask(SIG_UNBLOCK, &action.sa_mask, NULL);
    for (;;)
        step(1);
}

int main(int count, char **arguments) {
    way = arguments[1][0];
    action = (struct sigaction){.sa_sigaction = handler, .sa_flags = SA_SIGINFO | (count > 2 ? SA_RESETHAND : 0)};
    sigaddset(&action.sa_mask, SIGALRM);
    sigaction(SIGALRM, &action, NULL);
    getcontext(&contexts[1]);
    contexts[1].uc_sigmask = action.sa_mask; /* No signal may come in the middle of the first switch. */
    contexts[1].uc_stack = (stack_t){.ss_sp = second_stack, .ss_size = sizeof second_stack};
    makecontext(&contexts[1], second, 0);
    timer_create(CLOCK_MONOTONIC, &(struct sigevent){{VALUE}, SIGALRM, SIGEV_SIGNAL}, &timer);
    if (!sigsetjmp(landing, 1))
        set_timer();
    while (signals < SIGNALS)
        step(0);
    for (int call = 0; call < 1000; call++)
        later();
    tell(steps[0] + steps[1]);
}
