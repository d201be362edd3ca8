/* Calls leaf() 1,000 times, and prints how many descriptors and variables it has. */
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

static volatile int sum;

__attribute__((noinline)) void leaf(void) {
    sum = sum * 3 + 1;
}

int main(void) {
    int descriptors = 0, variables = 0;
    for (int i = 0; i < 1000; i++) {
        leaf();
        descriptors += fcntl(i, F_GETFD) >= 0;
    }
    while (environ[variables])
        variables++;
    printf("%d %d\n", descriptors, variables);
}
