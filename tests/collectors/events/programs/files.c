/* Every way in which the C library opens, reads, writes and syncs, in the current directory. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/sendfile.h>
#include <sys/uio.h>
#include <unistd.h>

#define STEP __attribute__((noinline)) void
#define SHOW(call) (errno = 0, show((long)(call)))

static char data[10000];
static struct iovec parts[] = {{data, 3}, {data, 4}};
/* Unknown to the compiler, so that it picks the fortified forms. */
static volatile int read_only = O_RDONLY, five = 5;
static char *volatile nowhere = (char *)0x10000;

static void show(long result) {
    printf("%ld %d\n", result, errno);
}

STEP descriptors(void) {
    int fd = open("plain", O_RDWR | O_CREAT | O_TRUNC, 0600), copy = creat("copy", 0600);
    SHOW(write(fd, data, 100));
    SHOW(writev(fd, parts, 2));
    SHOW(pwrite(fd, data, 11, 0));
    SHOW(pwritev(fd, parts, 2, 0));
    SHOW(pwritev2(fd, parts, 2, 0, 0));
    SHOW(fsync(fd));
    SHOW(fdatasync(fd));
    fd = openat(dirfd(opendir(".")), "plain", read_only);
    SHOW(read(fd, data, five));
    SHOW(readv(fd, parts, 2));
    SHOW(pread(fd, data, five, 0));
    SHOW(preadv(fd, parts, 2, 0));
    SHOW(sendfile(copy, fd, NULL, 20));
    SHOW(copy_file_range(fd, NULL, copy, NULL, 1000, 0));
    SHOW(copy_file_range(fd, NULL, copy, NULL, 1000, 0));
}

STEP streams(void) {
    char name[] = "madeXXXXXX";
    FILE *stream = fopen("stream", "w");
    SHOW(fwrite(data, 1, sizeof data, stream));
    stream = freopen("stream", "r", stream);
    SHOW(fread(data, 1, sizeof data, stream));
    SHOW(write(mkstemp(name), data, 9));
}

STEP failures(void) {
    SHOW(open("./missing", read_only));
    SHOW(fopen("missing", "r"));
    SHOW(write(open("plain", read_only), data, 1));
}

STEP bad_pointer(void) {
    SHOW(open(nowhere, read_only));
}

STEP no_files(void) {
    int ends[2];
    SHOW(pipe(ends));
    SHOW(write(ends[1], data, 1));
    SHOW(read(ends[0], data, 1));
    SHOW(write(open("/dev/null", O_WRONLY), data, 1));
    SHOW(read(-1, data, 1));
}

int main(int count, char **arguments) {
    descriptors();
    streams();
    failures();
    no_files();
    if (count > 1 && arguments[1])
        bad_pointer();
}
