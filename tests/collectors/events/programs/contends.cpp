// Threads wait for locks that another holds, and it prints how long that was. With an argument, two threads deadlock.
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <fstream>
#include <mutex>
#include <shared_mutex>
#include <string>
#include <thread>
#include <unistd.h>

#define APART __attribute__((noinline))
using Clock = std::chrono::steady_clock;

namespace shop {
std::mutex ledger;
}
static struct {
    long count = 1;
    std::shared_mutex lock;
} prices;
static std::mutex left, right, quiet;
static std::condition_variable news;
static pthread_mutex_t *on_heap;
static std::atomic<pid_t> sleeper;
static bool is_over;

APART void until_asleep(pid_t tid) {
    for (std::string call; call != "202" && call != "98"; usleep(1000))
        std::ifstream("/proc/self/task/" + std::to_string(tid) + "/syscall") >> call;
}

// Returns the thread once it has waited for 40 ms.
APART std::thread blocked(void (*work)()) {
    sleeper = 0;
    std::thread thread(work);
    while (!sleeper)
        usleep(1000);
    until_asleep(sleeper);
    usleep(40000);
    return thread;
}

APART void idle() {
    std::unique_lock<std::mutex> guard(quiet);
    sleeper = gettid();
    news.wait(guard, [] { return is_over; });
}

APART void pay() {
    Clock::time_point began = Clock::now();
    sleeper = gettid();
    std::lock_guard<std::mutex> guard(shop::ledger);
    printf("%ld\n", (long)((Clock::now() - began).count() / 1000));
}

APART std::thread audit() {
    std::lock_guard<std::mutex> guard(shop::ledger);
    return blocked(pay);
}

APART void quote() {
    sleeper = gettid();
    std::shared_lock<std::shared_mutex> guard(prices.lock);
}

APART std::thread reprice() {
    std::lock_guard<std::shared_mutex> guard(prices.lock);
    return blocked(quote);
}

APART void open_till() {
    pthread_mutexattr_t recursive;
    pthread_mutexattr_init(&recursive);
    pthread_mutexattr_settype(&recursive, PTHREAD_MUTEX_RECURSIVE);
    pthread_mutex_init(on_heap = new pthread_mutex_t, &recursive);
    pthread_mutexattr_destroy(&recursive);
}

APART void count_coins() {
    sleeper = gettid();
    while (pthread_mutex_lock(on_heap) || pthread_mutex_unlock(on_heap))
        continue;
}

APART std::thread inner_turn() {
    pthread_mutex_lock(on_heap);
    std::thread thread = blocked(count_coins);
    pthread_mutex_unlock(on_heap);
    return thread;
}

APART std::thread outer_turn() {
    pthread_mutex_lock(on_heap);
    std::thread thread = inner_turn();
    pthread_mutex_unlock(on_heap);
    return thread;
}

APART void alone() {
    for (int turn = 0; turn < 100000; turn++)
        std::lock_guard<std::mutex> guard(shop::ledger);
}

APART void take(std::mutex &lock) {
    sleeper = gettid();
    std::lock_guard<std::mutex> guard(lock);
}

APART void right_then_left() {
    std::lock_guard<std::mutex> guard(right);
    take(left);
}

// The first waiter is handed the lock, so the second's holder is not the one that it found.
APART void inherits() {
    sleeper = gettid();
    std::lock_guard<std::mutex> guard(quiet);
    is_over = true;
    pause();
}

APART void left_then_right() {
    quiet.lock();
    std::thread first = blocked(inherits), second = blocked(inherits);
    quiet.unlock();
    while (!__atomic_load_n(&is_over, __ATOMIC_ACQUIRE))
        usleep(1000);
    std::lock_guard<std::mutex> guard(left);
    std::thread other = blocked(right_then_left);
    std::thread([] {
        until_asleep(getpid());
        puts("stuck");
        fflush(stdout);
    }).detach();
    take(right);
}

int main(int count, char **) {
    if (count > 1)
        left_then_right();
    std::thread idler = blocked(idle);
    alone();
    open_till();
    audit().join();
    reprice().join();
    outer_turn().join();
    {
        std::lock_guard<std::mutex> guard(quiet);
        is_over = true;
    }
    news.notify_all();
    idler.join();
}
