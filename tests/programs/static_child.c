/* Uses 50 ms of CPU. Then it becomes the program that its arguments name, or exits with 6. */
#include <time.h>
#include <unistd.h>

int main(int count, char **arguments) {
    while (clock() < CLOCKS_PER_SEC / 20)
        continue;
    if (count > 1)
        execv(arguments[1], arguments + 1);
    return 6;
}
