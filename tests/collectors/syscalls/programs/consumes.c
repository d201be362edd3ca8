/* A child touches 50 MB and gives it back, reads 3,000 bytes in 3 calls, writes 500 in 5, and ends at once with 7. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SIZE = 50 * 1000 * 1000 };

int main(void) {
    if (fork())
        return wait(NULL) < 0;
    munmap(mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0), SIZE);
    static char buffer[1000];
    long file = open("bytes", O_RDWR | O_CREAT, 0600), done = 0;
    for (int i = 0; i < 5; i++)
        done += pwrite(file, buffer, 100, 1000);
    for (int i = 0; i < 3; i++)
        done += pread(file, buffer, 1000, 0);
    return done == 3500 ? 7 : 1;
}
