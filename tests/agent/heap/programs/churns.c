/* Makes and frees blocks, and prints the CPU time that this took, in microseconds. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

void churn(void) {
    for (int block = 0; block < 2000000; block++)
        free(malloc(24));
}

int main(void) {
    clock_t began = clock();
    churn();
    printf("%ld\n", (long)(clock() - began));
}
