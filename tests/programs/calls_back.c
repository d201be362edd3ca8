/* An extension, by way of ctypes. */
#include <time.h>

static double cpu_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec + now.tv_nsec / 1e9;
}

void count_to(int last) {
    for (volatile int number = 0; number < last; number++)
        continue;
}

void count_down(int first) {
    for (volatile int number = first; number; number--)
        continue;
}

void compute_then_call(double seconds, void (*callback)(void)) {
    for (double end = cpu_seconds() + seconds; cpu_seconds() < end;)
        count_to(300000);
    callback();
}
