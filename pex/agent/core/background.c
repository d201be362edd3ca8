/* Threads of the agent's own: starting one, and leaving no trace of it. */
#include "agent/core/background.h"

#include <linux/prctl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>

#include "agent/core/journal.h"
#include "agent/core/kernel.h"
#include "agent/core/lock.h"
#include "agent/loader/objects.h"
#include "arch/cpu.h"

static char *is_single_threaded_in_libc; /* NULL unless it was a thread of ours that cleared it. */

static struct thread_start *starts;

struct search {
    const char *name;
    void *found;
};

static int look_in_library(struct dl_phdr_info *object, size_t size, void *argument) {
    (void)size;
    struct search *search = argument;
    const ElfW(Sym) *symbol = *object->dlpi_name ? object_export(object, search->name) : NULL;
    search->found = symbol ? (void *)(object->dlpi_addr + symbol->st_value) : NULL;
    return symbol != NULL;
}

/* Not dlsym, which waits for any dlopen that is under way and clears the program's dlerror. */
static void *library_export(const char *name) {
    struct search search = {name, NULL};
    objects_walk(look_in_library, &search);
    return search.found;
}

static bool is_arena(uintptr_t address) {
    const uintptr_t *bin = (void *)(address + ARENA_LAST_BIN), ring = (uintptr_t)bin - 16;
    return address % 8 == 0 && kernel_can_read(bin, ARENA_THREAD_COUNT + 8 - ARENA_LAST_BIN) && bin[0] == ring &&
           bin[1] == ring && bin[2] != ring + 16;
}

/* The pointer to the caller's arena is one of the C library's few thread-local variables, as errno is. */
static void find_arena(struct thread_start *start) {
    enum { REACH = 32 };
    const uintptr_t *near = (void *)((uintptr_t)&errno & -8);
    for (const uintptr_t *slot = near - REACH; slot < near + REACH && (char *)slot < cpu_thread_pointer(); slot++)
        if (*slot && is_arena(*slot)) {
            start->arena = *slot;
            start->arena_slot = (char *)slot - cpu_thread_pointer();
        }
}

/* glibc counts a thread out of its arena when the thread ends. */
static void count_in_arena(const struct thread_start *start, int64_t change) {
    if (start->arena)
        __atomic_add_fetch((int64_t *)(start->arena + ARENA_THREAD_COUNT), change, __ATOMIC_RELAXED);
}

static struct thread_start *map_stack(void) {
    size_t tls_size = 0, alignment = 0;
    void (*measure_tls)(size_t *, size_t *) = library_export("_dl_get_tls_static_info");
    if (measure_tls)
        measure_tls(&tls_size, &alignment);
    size_t stack_size = THREAD_STACK_SIZE + round_up(tls_size + alignment, PAGE), size = stack_size + 2 * PAGE;
    long mapping = KERNEL(mmap, 0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (mapping < 0)
        return NULL;
    kernel_unlock_pages((void *)mapping, size);
    KERNEL(mprotect, mapping, PAGE, PROT_NONE);
    struct thread_start *start = (void *)(mapping + size - PAGE);
    *start = (struct thread_start){.mapping = mapping, .mapping_size = size};
    _Static_assert(sizeof start->attributes >= sizeof(pthread_attr_t), "the record has room for the attributes");
    pthread_attr_init((pthread_attr_t *)start->attributes);
    pthread_attr_setstack((pthread_attr_t *)start->attributes, (void *)(mapping + PAGE), stack_size);
    return start;
}

static void *begin(void *record) {
    struct thread_start *start = record;
    if (start->arena)
        *(uintptr_t *)(cpu_thread_pointer() + start->arena_slot) = start->arena;
    start->tid = KERNEL(gettid);
    pthread_detach(pthread_self());
    return ((void *(*)(void *))start->work)((void *)start->argument);
}

bool background_start(void *(*work)(void *), void *argument) {
    struct thread_start *start = map_stack();
    if (!start)
        return false;
    start->work = (uintptr_t)work;
    start->argument = (uintptr_t)argument;
    start->was_single_threaded = is_single_threaded();
    find_arena(start);
    count_in_arena(start, 1);
    sigset_t all, before;
    pthread_t thread;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool started = pthread_create(&thread, (pthread_attr_t *)start->attributes, begin, start) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (started) {
        journal_own_thread(kernel_tid_of(thread) ?: start->tid);
        background_adopt(start);
    } else {
        count_in_arena(start, -1);
        KERNEL(munmap, start->mapping, start->mapping_size);
    }
    return started;
}

void background_name_thread(void) {
    KERNEL(prctl, PR_SET_NAME, "pex agent");
}

void background_adopt(struct thread_start *start) {
    if (start->was_single_threaded && !is_single_threaded_in_libc)
        is_single_threaded_in_libc = library_export("__libc_single_threaded");
    background_sweep();
    agent_lock();
    start->next = (uintptr_t)starts;
    starts = start;
    agent_unlock();
}

/* The kernel writes to a thread's stack as the thread ends, and its id is gone only after that. */
bool background_sweep(void) {
    agent_lock();
    pid_t pid = KERNEL(getpid);
    struct thread_start *running = NULL;
    for (struct thread_start *start = starts, *next; start; start = next) {
        next = (struct thread_start *)start->next;
        if (start->tid && KERNEL(tgkill, pid, start->tid, 0) == -ESRCH) {
            KERNEL(munmap, start->mapping, start->mapping_size);
        } else {
            start->next = (uintptr_t)running;
            running = start;
        }
    }
    starts = running;
    agent_unlock();
    return !running;
}

/* glibc's manual allows for the variable becoming true again. Its atomic operations read a word of the thread's own. */
void background_restore_single_threading(void) {
    if (!is_single_threaded_in_libc)
        return;
    *is_single_threaded_in_libc = __libc_single_threaded = true;
    *(int *)(cpu_thread_pointer() + MULTIPLE_THREADS_OFFSET) = 0;
    is_single_threaded_in_libc = NULL;
}
