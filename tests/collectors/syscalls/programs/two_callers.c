/* `ask` makes 300 getppid calls itself, and `tell` 200 writes through stdio. An argument multiplies the first. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

__attribute__((noinline)) static long ask(long times) {
    long sum = 0;
    while (times--)
        sum += getppid();
    return sum;
}

__attribute__((noinline)) static int tell(FILE *out) {
    int written = 0;
    for (int line = 0; line < 200; line++)
        written += fprintf(out, "line %d\n", line);
    return written;
}

int main(int count, char **arguments) {
    FILE *out = fopen("/dev/null", "w");
    setlinebuf(out);
    long sum = ask(300 * (count > 1 ? atol(arguments[1]) : 1));
    return !(tell(out) && sum >= 0);
}
