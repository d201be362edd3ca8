/* Preloaded into pex, it holds the sampler up between two reads of a job's memory now and then, as a busy machine does.
 */
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

ssize_t pread(int descriptor, void *buffer, size_t size, off_t offset) {
    enum { LOWEST_ADDRESS = 1 << 22, ONE_IN = 100, LONGEST_US = 3000 };
    if (offset >= LOWEST_ADDRESS && random() % ONE_IN == 0)
        usleep(random() % LONGEST_US);
    return syscall(SYS_pread64, descriptor, buffer, size, offset);
}

ssize_t pread64(int descriptor, void *buffer, size_t size, off64_t offset) __attribute__((alias("pread")));
