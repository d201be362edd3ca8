/* Makes reading the time stamp counter fatal, between two calls. */
#include <sys/prctl.h>
#include <unistd.h>

__attribute__((noipa)) void before(void) {}

__attribute__((noipa)) void after(void) {}

int main(void) {
    before();
    if (prctl(PR_SET_TSC, PR_TSC_SIGSEGV))
        return 1;
    after();
    return write(1, "done\n", 5) != 5;
}
