/* Coroutines on neighbouring small stacks. Each allocates and is then dropped, stack and all, from the highest down. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>

enum { COUNT = 20, SIZE = 8192 };

static ucontext_t scheduler, contexts[COUNT];
static int current;
void *volatile kept;

__attribute__((noinline)) void allocates(void) {
    kept = malloc(100);
}

__attribute__((noinline)) void runs(void) {
    allocates();
    setcontext(++current == COUNT ? &scheduler : &contexts[current]);
}

__attribute__((noinline)) void begins(void) {
    if (current)
        munmap(contexts[current - 1].uc_stack.ss_sp, SIZE);
    runs();
    abort();
}

int main(void) {
    char *stacks = mmap(NULL, COUNT * SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    for (int at = 0; at < COUNT; at++) {
        getcontext(&contexts[at]);
        contexts[at].uc_stack = (stack_t){.ss_sp = stacks + (COUNT - 1 - at) * SIZE, .ss_size = SIZE};
        makecontext(&contexts[at], begins, 0);
    }
    swapcontext(&scheduler, &contexts[0]);
    puts("done");
}
