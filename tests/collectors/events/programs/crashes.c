/* One of three threads is struck in `culprit`, in the way that the argument names. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define KEPT __attribute__((noinline))
#define IS(name) !strcmp(way, name)

static const char *way;
static volatile int zero, has_arrived;

KEPT void innocent(void) {
    for (;;)
        usleep(1000);
}

KEPT int recurse(volatile char *outer) {
    volatile char room[4096];
    room[0] = *outer;
    return zero ? 0 : recurse(room) + room[0];
}

static void returns(int number) {}

static char *volatile handled_at;

static void note_place(int number, siginfo_t *about, void *context) {
    handled_at = about->si_signo == number && ((ucontext_t *)context)->uc_mcontext.fpregs ? (char *)&number : NULL;
}

/* All that a program can learn of its own signal handling. */
KEPT void describe(void) {
    for (int number = 1; number < 32; number++) {
        struct sigaction action;
        sigaction(number, NULL, &action);
        printf("%d %x %lx %d\n", action.sa_handler == SIG_DFL, action.sa_flags, *(long *)&action.sa_mask,
               !action.sa_restorer);
    }
    stack_t stack;
    sigaltstack(NULL, &stack);
    printf("%p %zu %d %d\n", stack.ss_sp, stack.ss_size, stack.ss_flags, signal(SIGFPE, SIG_DFL) == SIG_DFL);
    sigaction(SIGUSR2, &(struct sigaction){.sa_sigaction = note_place, .sa_flags = SA_SIGINFO | SA_ONSTACK}, NULL);
    raise(SIGUSR2);
    printf("on its own stack: %d\n", (size_t)((char *)&stack - handled_at) < 20000);
    fflush(stdout);
}

KEPT void culprit(void) {
    int ends[2];
    describe();
    if (IS("blocked") || IS("recovered")) {
        sigset_t all;
        sigfillset(&all);
        pthread_sigmask(SIG_BLOCK, &all, NULL);
    }
    if (IS("once"))
        sigaction(SIGSEGV, &(struct sigaction){.sa_handler = returns, .sa_flags = SA_RESETHAND}, NULL);
    if (IS("store") || IS("blocked") || IS("recovered") || IS("once"))
        *(volatile int *)(long)(zero + 24) = 1;
    if (IS("divide"))
        zero = getpid() / zero;
    if (IS("truncated"))
        zero = *(int *)mmap(NULL, 4096, PROT_READ, MAP_SHARED, memfd_create("empty", 0), 0);
    if (IS("overflow"))
        zero = recurse("");
    if (IS("pipe") && !pipe(ends) && !close(ends[0]))
        zero = write(ends[1], "", 1);
    if (IS("handled"))
        signal(SIGABRT, returns);
    if (IS("abort") || IS("handled"))
        abort();
    for (has_arrived = 1;;)
        continue;
}

static void *run(void *function) {
    ((void (*)(void))function)();
    return NULL;
}

int main(int count, char **arguments) {
    pthread_t thread;
    way = arguments[1];
    pthread_create(&thread, NULL, run, innocent);
    if (IS("recovered")) {
        signal(SIGSEGV, returns);
        raise(SIGSEGV);
    }
    pthread_create(&thread, NULL, run, culprit);
    while (!has_arrived)
        usleep(1000);
    pthread_kill(thread, SIGTERM);
    innocent();
}
