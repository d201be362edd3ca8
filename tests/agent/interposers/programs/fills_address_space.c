/* Prints how many MB it can map. */
#include <stdio.h>
#include <sys/mman.h>

int main(void) {
    int megabytes = 0;
    while (mmap(NULL, 1 << 20, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED)
        megabytes++;
    printf("%d\n", megabytes);
}
