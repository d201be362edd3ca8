/* The absolute paths of files. The kernel is asked each time: a rename or a dup2 can happen unseen. */
#include "agent/events/io/paths.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "agent/core/kernel.h"
#include "agent/core/text.h"

/* A file may really be called so. Then that path leads to it. */
static size_t without_deletion_mark(int fd, const char *path, size_t length) {
    static const char MARK[] = " (deleted)";
    for (size_t back = 1; back < sizeof MARK; back++)
        if (back > length || path[length - back] != MARK[sizeof MARK - 1 - back])
            return length;
    struct stat opened = {0}, named = {0};
    KERNEL(fstat, fd, &opened);
    bool is_its_name = kernel_stat(path, &named) == 0 && named.st_ino == opened.st_ino;
    return is_its_name ? length : length - (sizeof MARK - 1);
}

size_t path_of_descriptor(int fd, char *path, size_t size) {
    char link[48], *end = append_text(link, fd == AT_FDCWD ? "/proc/thread-self/cwd" : "/proc/thread-self/fd/");
    if (fd != AT_FDCWD)
        append_number(end, fd, 10);
    size_t length = clamp(kernel_readlink(link, path, size - 1), 0, size - 1);
    path[length] = 0;
    if (length < size - 1)
        path[length = without_deletion_mark(fd, path, length)] = 0;
    return length;
}

size_t path_of_name(int folder, const char *name, char *path, size_t size) {
    size_t length = *name == '/' || !*name ? 0 : path_of_descriptor(folder, path, size);
    while (name[0] == '.' && name[1] == '/')
        for (name++; *name == '/';)
            name++;
    if (length && length < size - 1 && path[length - 1] != '/')
        path[length++] = '/';
    while (*name && length < size - 1)
        path[length++] = *name++;
    path[length] = 0;
    return length;
}
