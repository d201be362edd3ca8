/* Tiny functions that now and then take long: rarely_long wait|compute MICROSECONDS TIMES [kill].
 *
 * It begins when it has read a line. It prints what its own clocks say of each function's long calls. With UNCOUNTED
 * defined, it calls the C library through pointers, so that the function itself is on top of the stack as it waits. */
#include <fcntl.h>
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define BY_POINTER(function)                                                                                           \
    ({                                                                                                                 \
        static typeof(function) *volatile pointer = function;                                                          \
        pointer;                                                                                                       \
    })
#ifdef UNCOUNTED
#define LIBC BY_POINTER
#else
#define LIBC(function) function
#endif
#define INLINE static inline __attribute__((always_inline))
#define TINY static __attribute__((noinline, noclone))

enum { TURNS = 200000, BILLION = 1000000000 };
enum favour { NONE, HOLD_MUTEX, FILL_PIPE, FILL_SOCKET };

struct rare {
    const char *name;
    void (*function)(struct rare *, bool);
    enum favour favour;
    long next, times, cpu_ns, wait_ns;
};

static struct timespec length;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER, own_mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
static sem_t asked, begun, empty;
static enum favour favour;
static int pipe_ends[2], socket_ends[2], file, word;
static volatile long sink;

INLINE long now(clockid_t clock) {
    struct timespec time;
    BY_POINTER(clock_gettime)(clock, &time);
    return time.tv_sec * BILLION + time.tv_nsec;
}

INLINE struct timespec deadline(clockid_t clock) {
    long end = now(clock) + length.tv_nsec;
    return (struct timespec){end / BILLION, end % BILLION};
}

INLINE void spin(void) {
    for (long end = now(CLOCK_MONOTONIC) + length.tv_nsec; now(CLOCK_MONOTONIC) < end;)
        continue;
}

static void *do_favours(void *unused) {
    while (sem_wait(&asked) == 0) {
        enum favour wanted = favour;
        if (wanted == HOLD_MUTEX)
            pthread_mutex_lock(&mutex);
        sem_post(&begun);
        nanosleep(&length, NULL);
        if (wanted == HOLD_MUTEX)
            pthread_mutex_unlock(&mutex);
        else if (write(wanted == FILL_PIPE ? pipe_ends[1] : socket_ends[1], "x", 1) != 1)
            abort();
    }
    return unused;
}

TINY void ask(enum favour wanted) {
    favour = wanted;
    sem_post(&asked);
    sem_wait(&begun);
}

/* The CPU clock is read outermost, as a thread often loses its processor in that call. */
#define RARE(name, usually, rarely)                                                                                    \
    TINY void name(struct rare *self, bool is_due) {                                                                   \
        long cpu = is_due ? now(CLOCK_THREAD_CPUTIME_ID) : 0, began = is_due ? now(CLOCK_MONOTONIC) : 0;               \
        usually;                                                                                                       \
        if (is_due) {                                                                                                  \
            rarely;                                                                                                    \
            long elapsed = now(CLOCK_MONOTONIC) - began;                                                               \
            cpu = now(CLOCK_THREAD_CPUTIME_ID) - cpu;                                                                  \
            self->cpu_ns += cpu;                                                                                       \
            self->wait_ns += elapsed - cpu;                                                                            \
        }                                                                                                              \
    }

RARE(sleeps, sink++, LIBC(usleep)(length.tv_nsec / 1000))
RARE(polls, sink++, LIBC(ppoll)(NULL, 0, &length, NULL))
RARE(locks, (LIBC(pthread_mutex_lock)(&mutex), LIBC(pthread_mutex_unlock)(&mutex)), )
RARE(reads_pipe, sink++, sink += LIBC(read)(pipe_ends[0], &(char){0}, 1))
RARE(receives, sink++, LIBC(recv)(socket_ends[0], &(char){0}, 1, 0))
RARE(waits_on_futex, sink++, LIBC(syscall)(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, &length))
RARE(waits_on_condition, sink++, struct timespec end = deadline(CLOCK_REALTIME);
     LIBC(pthread_cond_timedwait)(&never, &own_mutex, &end))
RARE(waits_on_semaphore, sink++, struct timespec end = deadline(CLOCK_MONOTONIC);
     LIBC(sem_clockwait)(&empty, CLOCK_MONOTONIC, &end))
RARE(writes, sink++, sink += LIBC(write)(file, "7 bytes", 7))
RARE(computes, sink++, spin())
RARE(computes_too, sink--, spin())

#define ENTRY(function, favour)                                                                                        \
    { #function, function, favour }
static struct rare waiters[] = {ENTRY(sleeps, NONE),
                                ENTRY(polls, NONE),
                                ENTRY(locks, HOLD_MUTEX),
                                ENTRY(reads_pipe, FILL_PIPE),
                                ENTRY(receives, FILL_SOCKET),
                                ENTRY(waits_on_futex, NONE),
                                ENTRY(waits_on_condition, NONE),
                                ENTRY(waits_on_semaphore, NONE),
                                ENTRY(writes, NONE),
                                {0}};
static struct rare workers[] = {ENTRY(computes, NONE), ENTRY(computes_too, NONE), ENTRY(writes, NONE), {0}};

TINY void sibling(void) {
    sink++;
}

/* Each function has one long call in each period, at a random turn. */
TINY void caller(struct rare *all, long period) {
    for (long turn = 0; turn < TURNS; turn++) {
        for (struct rare *rare = all; rare->name; rare++) {
            if (turn % period == 0)
                rare->next = turn + BY_POINTER(random)() % period;
            if (turn == rare->next && rare->favour)
                ask(rare->favour);
            rare->times += turn == rare->next;
            rare->function(rare, turn == rare->next);
        }
        sibling();
    }
}

int main(int count, char **arguments) {
    struct rare *all = strcmp(arguments[1], "wait") ? workers : waiters;
    length.tv_nsec = atol(arguments[2]) * 1000;
    file = open("written", O_WRONLY | O_CREAT, 0600);
    if (pipe(pipe_ends) || socketpair(AF_UNIX, SOCK_STREAM, 0, socket_ends))
        return 1;
    sem_init(&asked, 0, 0), sem_init(&begun, 0, 0), sem_init(&empty, 0, 0);
    pthread_mutex_lock(&own_mutex);
    pthread_create(&(pthread_t){0}, NULL, do_favours, NULL);
    setlinebuf(stdout);
    printf("%d\n", getpid());
    getchar();
    long began = now(CLOCK_MONOTONIC), cpu = now(CLOCK_THREAD_CPUTIME_ID);
    caller(all, TURNS / atol(arguments[3]));
    cpu = now(CLOCK_THREAD_CPUTIME_ID) - cpu;
    printf("caller 1 %ld %ld\n", cpu, now(CLOCK_MONOTONIC) - began - cpu);
    for (struct rare *rare = all; rare->name; rare++)
        printf("%s %ld %ld %ld\n", rare->name, rare->times, rare->cpu_ns, rare->wait_ns);
    if (count > 4)
        raise(SIGKILL);
}
