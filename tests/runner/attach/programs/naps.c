/* Prints the address of a function that sleeps as the agent does, and then sleeps itself. It fails if that is cut
 * short.
 */
#include <stdio.h>
#include <unistd.h>

#include "agent/core/kernel.h"

int main(void) {
    printf("%lu\n", (unsigned long)kernel_sleep_ms);
    fflush(stdout);
    return sleep(1000);
}
