/* Says that it has started, and waits for the end of its input. */
#include <unistd.h>

int main(void) {
    char byte;
    return write(1, "\n", 1) != 1 || read(0, &byte, 1) != 0;
}
