/* A library that does file I/O of its own. */
#include <fcntl.h>
#include <unistd.h>

int write_file(void) {
    static const char bytes[777];
    int file = open("written", O_WRONLY | O_CREAT, 0600);
    int written = write(file, bytes, sizeof bytes);
    close(file);
    return written;
}
