// Threads that work in their destructors, however they end. With "signals", a handler runs as they start and end.
#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <pthread.h>
#include <sys/time.h>
#include <unistd.h>

#define COUNTED extern "C" __attribute__((noipa))

static pthread_key_t key;
static int file;
static std::atomic<long> leaves, handled;

COUNTED void leaf() {
    leaves++;
}

COUNTED void flush(void *round) {
    leaf();
    if (write(file, "0123456789", 10) == 10 && (long)round < 4)
        pthread_setspecific(key, (char *)round + 1);
}

COUNTED void drop_local() {
    leaf();
}

static thread_local struct Local {
    int used;
    ~Local() {
        drop_local();
    }
} local;

COUNTED void *worker(void *way) {
    local.used = 1;
    pthread_setspecific(key, (void *)1);
    if ((long)way == 1)
        pthread_exit(nullptr);
    if ((long)way == 2) {
        pthread_cancel(pthread_self());
        pthread_testcancel();
    }
    return nullptr;
}

COUNTED void handler(int) {
    handled++;
}

static long mapped_pages() {
    long pages = 0;
    FILE *figures = fopen("/proc/self/statm", "r");
    if (fscanf(figures, "%ld", &pages) != 1)
        abort();
    fclose(figures);
    return pages;
}

int main(int, char **arguments) {
    pthread_key_create(&key, flush);
    file = fileno(tmpfile());
    sigset_t alarm, none;
    sigemptyset(&none);
    sigemptyset(&alarm);
    sigaddset(&alarm, SIGALRM);
    signal(SIGALRM, handler);
    itimerval timer = {{0, 100}, {0, 100}};
    if (!strcmp(arguments[1], "signals"))
        setitimer(ITIMER_REAL, &timer, nullptr);
    long threads = atol(arguments[2]), halfway = 0;
    for (long number = 0; number < threads; number++) {
        pthread_t thread;
        pthread_sigmask(SIG_SETMASK, &none, nullptr);
        pthread_create(&thread, nullptr, worker, (void *)(number % 3));
        pthread_sigmask(SIG_SETMASK, &alarm, nullptr);
        pthread_join(thread, nullptr);
        if (number == threads / 2)
            halfway = mapped_pages();
    }
    printf("%ld %ld\n", +handled, mapped_pages() - halfway);
}
