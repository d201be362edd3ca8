/* Each hazard comes amid tiny calls that are not timed. After it, `rare` has one long call, which no blocking function
 * of the C library explains. It prints that call's CPU microseconds. */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#define TINY static __attribute__((noinline, noclone))
enum { TURNS = 100000, NEW_TIME = 0x80 };

static int (*volatile read_clock)(clockid_t, struct timespec *) = clock_gettime;
static volatile long sink, signals;
static ucontext_t outer, inner;
static jmp_buf back;

static inline __attribute__((always_inline)) long cpu_us(void) {
    struct timespec time;
    read_clock(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * 1000000 + time.tv_nsec / 1000;
}

TINY void sibling(void) {
    sink++;
}

TINY long rare(long length_us) {
    long began = length_us ? cpu_us() : 0;
    while (length_us && cpu_us() < began + length_us)
        for (int turn = 0; turn < 10000; turn++)
            sink++;
    return length_us ? cpu_us() - began : 0;
}

TINY void on_signal(int number) {
    signals += number == SIGALRM;
}

TINY void jump(void) {
    longjmp(back, 1);
}

TINY void coroutine(void) {
    for (;;)
        swapcontext(&inner, &outer);
}

TINY void *sleeper(void *unused) {
    for (;;)
        usleep(10);
    return unused;
}

static void go_on_in_child(void) {
    int status;
    if (fork())
        _exit(wait(&status) < 0 || status);
}

static void enter_time_namespace(const char *path) {
    if (setns(open(path, O_RDONLY), NEW_TIME))
        exit(2);
}

TINY void meet(const char *hazard, int first_namespace) {
    static char stack[1 << 16];
    if (!strcmp(hazard, "fork")) {
        go_on_in_child();
    } else if (!strcmp(hazard, "vfork")) {
        if (!vfork())
            usleep(1000), _exit(0);
        wait(NULL);
    } else if (!strcmp(hazard, "longjmp")) {
        if (!setjmp(back))
            jump();
    } else if (!strcmp(hazard, "swapcontext")) {
        getcontext(&inner);
        inner.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
        makecontext(&inner, coroutine, 0);
        for (int turn = 0; turn < 1000; turn++)
            swapcontext(&outer, &inner);
    } else if (!strcmp(hazard, "cancel")) {
        pthread_t thread;
        pthread_create(&thread, NULL, sleeper, NULL);
        usleep(1000);
        pthread_cancel(thread);
        pthread_join(thread, NULL);
    } else if (!strcmp(hazard, "fork into time namespace")) {
        unshare(NEW_TIME) ? exit(2) : go_on_in_child();
    } else if (!strcmp(hazard, "enter time namespace")) {
        unshare(NEW_TIME) ? exit(2) : enter_time_namespace("/proc/self/ns/time_for_children");
    } else if (!strcmp(hazard, "leave time namespace") && setns(first_namespace, NEW_TIME)) {
        exit(2);
    }
}

int main(int count, char **arguments) {
    const char *hazard = arguments[count - 1];
    int first_namespace = count > 2 ? atoi(arguments[1]) : open("/proc/self/ns/time", O_RDONLY);
    long long_call = 0;
    if (!strcmp(hazard, "leave time namespace") && count == 2) {
        char number[16];
        sprintf(number, "%d", first_namespace);
        meet("enter time namespace", -1);
        execl(arguments[0], arguments[0], number, hazard, NULL);
    }
    signal(SIGALRM, on_signal);
    if (!strcmp(hazard, "signals"))
        setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
    for (int turn = 0; turn < TURNS; turn++) {
        if (turn == TURNS / 4)
            meet(hazard, first_namespace);
        long_call += rare(turn == TURNS - 1000 ? 30000 : 0);
        for (int times = 0; times < 4; times++)
            sibling();
    }
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    printf("%ld %ld\n", long_call, signals);
}
