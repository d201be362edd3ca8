/* Fills the first chunk of the agent's per-thread variables with threads that end. Then as many new threads look for
 * room, and each but the last is held up as it frees a slot, as in a munmap that waits for a lock. Prints how many
 * slots there were, and how many chunks have been added. */
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <sys/mman.h>

#include "agent/core/per_thread.c"

enum { STACK = 64 << 10, MOST_THREADS = 64 };

static PER_THREAD char variable[500] = {1};
static sem_t arrived, released;
static __thread bool is_held_up;

static void hold_up(uintptr_t offset) {
    (void)offset;
    if (is_held_up) {
        is_held_up = false;
        sem_post(&arrived);
        sem_wait(&released);
    }
}

static void *allocate(void *holds_up) {
    is_held_up = holds_up;
    return per_thread(variable);
}

static pthread_t start(char *stack, bool holds_up) {
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, stack, STACK);
    pthread_create(&thread, &attributes, allocate, holds_up ? stack : NULL);
    return thread;
}

int main(void) {
    char(*stacks)[STACK] = lazy_pages(2 * MOST_THREADS * STACK);
    pthread_t threads[MOST_THREADS];
    int slots = 0, added = 0;
    sem_init(&arrived, 0, 0);
    sem_init(&released, 0, 0);
    per_thread_on_reuse(hold_up);
    for (struct slot slot = {0}; next_slot(&slot);)
        pthread_join(start(stacks[slots++], false), NULL);
    mprotect(stacks, slots * STACK, PROT_NONE);

    for (int i = 1; i < slots; i++) {
        threads[i] = start(stacks[slots + i], true);
        sem_wait(&arrived);
    }
    pthread_join(start(stacks[slots], false), NULL);
    while (chunks[added + 1])
        added++;
    for (int i = 1; i < slots; i++)
        sem_post(&released);
    for (int i = 1; i < slots; i++)
        pthread_join(threads[i], NULL);
    printf("%d %d\n", slots, added);
}
