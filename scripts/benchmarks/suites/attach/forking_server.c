/* A server with 4 MB of functions. For each line of input it forks a child that ends at once, and prints the CPU
 * seconds that this cost the two of them. */
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

__asm__(".text\n"
        ".macro function\n"
        "    .p2align 8, 0xCC\n"
        "    .type function\\@, @function\n"
        "function\\@:\n"
        "    mov $1, %eax\n"
        "    ret\n"
        "    .size function\\@, . - function\\@\n"
        ".endm\n"
        ".rept 16384\n"
        "    function\n"
        ".endr\n");

static double own_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec + now.tv_nsec / 1e9;
}

static double seconds(struct timeval time) {
    return time.tv_sec + time.tv_usec / 1e6;
}

int main(void) {
    setlinebuf(stdout);
    for (char line[16]; fgets(line, sizeof line, stdin);) {
        struct rusage usage;
        double began = own_seconds();
        pid_t child = fork();
        if (!child)
            _exit(0);
        wait4(child, NULL, 0, &usage);
        printf("%.9f\n", own_seconds() - began + seconds(usage.ru_utime) + seconds(usage.ru_stime));
    }
}
