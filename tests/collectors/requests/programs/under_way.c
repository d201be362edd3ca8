/* Four transactions, of which the first waits for the end of the input. */
#include <stdio.h>

__attribute__((noinline)) int post(void) {
    static int is_announced;
    if (!is_announced++)
        puts("stuck"), fflush(stdout);
    return getchar() != EOF;
}

int main(void) {
    return post() + post() + post() + post();
}
