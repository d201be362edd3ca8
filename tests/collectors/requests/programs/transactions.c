/* Two threads post 5,000 entries each, and one in 500 is slow. */
#include <pthread.h>
#include <unistd.h>

__attribute__((noinline)) void stall(void) {
    usleep(10000);
    __asm__ volatile("");
}

__attribute__((noinline)) double post(int number, double amount) {
    if (number % 500 == 499)
        stall();
    return amount + 1;
}

static void *run(void *unused) {
    double total = 0;
    for (int number = 0; number < 5000; number++)
        total = post(number, total);
    return total == 5000 ? unused : (void *)1;
}

int main(void) {
    pthread_t other;
    void *result;
    stall();
    pthread_create(&other, NULL, run, NULL);
    void *own = run(NULL);
    pthread_join(other, &result);
    return own || result;
}
