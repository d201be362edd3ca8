/* Holds 3,000 bytes at once, keeps 1,000, and does it all again after an exec if it has an argument. */
#include <stdlib.h>
#include <unistd.h>

void *volatile kept, *volatile lent;

__attribute__((noipa)) void keeps(void) {
    kept = malloc(1000);
}

__attribute__((noipa)) void borrows(void) {
    lent = malloc(2000);
    free(lent);
    lent = NULL;
}

int main(int count, char **arguments) {
    keeps();
    for (int i = 0; i < 10; i++)
        borrows();
    if (count > 1)
        execl(arguments[0], arguments[0], NULL);
    return 0;
}
