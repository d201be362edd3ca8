/* Threads are cancelled, and signalled, at any point on their way into the kernel. Every destructor has to run. */
#include <atomic>
#include <csignal>
#include <cstdio>
#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

static std::atomic<int> started, destroyed;

struct Guard {
    ~Guard() {
        destroyed++;
    }
};

static void *reader(void *) {
    Guard guard;
    static int zeros = open("/dev/zero", O_RDONLY);
    started++;
    for (char byte;;)
        if (read(zeros, &byte, 1) != 1)
            _exit(1);
}

int main() {
    signal(SIGUSR1, [](int) { getppid(); });
    for (int round = 1; round <= 100; round++) {
        pthread_t thread;
        pthread_create(&thread, nullptr, reader, nullptr);
        do
            usleep(100);
        while (started < round);
        pthread_kill(thread, SIGUSR1);
        usleep(100);
        pthread_cancel(thread);
        pthread_join(thread, nullptr);
    }
    std::printf("%d destroyed\n", destroyed.load());
}
