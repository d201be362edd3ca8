/* A preloaded library with its own `write`, as sanitizers and file system shims have. It counts the calls of 100 bytes.
 */
#include <dlfcn.h>
#include <unistd.h>

int writes_seen;

ssize_t write(int fd, const void *data, size_t size) {
    typeof(write) *next = dlsym(RTLD_NEXT, "write");
    ssize_t bytes = next(fd, data, size);
    writes_seen += bytes == 100;
    return bytes;
}
