// Writes 100,000 bytes and reads them back: by system calls, through stdio and through iostreams.
#include <fcntl.h>
#include <fstream>
#include <unistd.h>

#include "counted.h"

static char block[100];

extern "C" {
COUNTED void by_descriptor() {
    int fd = open("by_descriptor", O_RDWR | O_CREAT | O_TRUNC, 0600);
    for (int i = 0; i < 1000; i++)
        touched = write(fd, block, sizeof block);
    for (int i = 0; i < 1000; i++)
        touched = pread(fd, block, sizeof block, i * sizeof block);
    close(fd);
}

COUNTED void by_stdio() {
    FILE *file = fopen("by_stdio", "w+");
    for (int i = 0; i < 1000; i++)
        fprintf(file, "%99d\n", i);
    fclose(file);
    file = fopen("by_stdio", "r");
    while (fgets(block, sizeof block, file))
        continue;
    fclose(file);
}

COUNTED void by_iostreams() {
    std::ofstream output("by_iostreams");
    for (int i = 0; i < 1000; i++)
        output.write(block, sizeof block);
    output.close();
    std::ifstream input("by_iostreams");
    while (input.read(block, sizeof block))
        continue;
}

COUNTED void to_a_pipe() {
    puts("This is not file I/O.");
    fflush(stdout);
}
}

int main() {
    by_descriptor();
    by_stdio();
    by_iostreams();
    to_a_pipe();
    return 0;
}
