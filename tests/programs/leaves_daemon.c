/* Detaches, as a daemon does, with no pause in which it could be seen. The daemon ends once the file `enough` exists.
 */
#include <unistd.h>

int main(void) {
    if (fork())
        return 3;
    setsid();
    if (fork())
        return 0;
    for (int descriptor = 0; descriptor < 3; descriptor++)
        close(descriptor);
    for (int waited = 0; access("enough", F_OK) && waited < 6000; waited++)
        usleep(10000);
}
