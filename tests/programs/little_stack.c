/* Sleeps and calls `leaf` with only so many bytes of stack left: little_stack thread|signal|coroutine BYTES.
 * The stack is cut out of the heap, and the program fails if anything below it has changed.
 * It begins once its input has ended. */
#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>
#include <unistd.h>

enum { BELOW = 64 * 1024, SIZE = 32 * 1024, PAINT = 0xA5, CALLS = 300000 };

static unsigned char *bottom;
static size_t left;
static volatile long sum;

__attribute__((noinline)) void leaf(int number) {
    sum += number;
}

__attribute__((noinline)) void work(void) {
    static char byte;
    if (write(1, "ready\n", 6) != 6 || read(0, &byte, 1) != 0)
        _exit(2);
    for (int call = 0; call < CALLS; call++)
        leaf(call);
}

__attribute__((noinline)) void descend(void) {
    volatile char *used = alloca((unsigned char *)__builtin_frame_address(0) - bottom - left);
    used[0] = 0;
    work();
    used[0] = 1;
}

static void *in_thread(void *unused) {
    descend();
    return unused;
}

static void in_handler(int number) {
    (void)number;
    descend();
}

int main(int count, char **arguments) {
    unsigned char *block = memset(malloc(BELOW + SIZE), PAINT, BELOW + SIZE);
    bottom = block + BELOW;
    left = atoi(arguments[count - 1]);
    stack_t stack = {.ss_sp = bottom, .ss_size = SIZE};
    if (!strcmp(arguments[1], "thread")) {
        pthread_t thread;
        pthread_attr_t attributes;
        pthread_attr_init(&attributes);
        pthread_attr_setstack(&attributes, bottom, SIZE);
        pthread_create(&thread, &attributes, in_thread, NULL);
        pthread_join(thread, NULL);
    } else if (!strcmp(arguments[1], "signal")) {
        sigaltstack(&stack, NULL);
        sigaction(SIGUSR1, &(struct sigaction){.sa_handler = in_handler, .sa_flags = SA_ONSTACK}, NULL);
        raise(SIGUSR1);
    } else {
        static ucontext_t outer, inner;
        getcontext(&inner);
        inner.uc_stack = stack;
        inner.uc_link = &outer;
        makecontext(&inner, descend, 0);
        swapcontext(&outer, &inner);
    }
    for (size_t at = 0; at < BELOW; at++)
        if (block[at] != PAINT)
            return 1;
    return 0;
}
