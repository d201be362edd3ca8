/* A library that reaches the C library in every way. Each `by_` function makes a file of its own name, writes 100 bytes
 * to it in one call and reads them back in one. */
#include <aio.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#define FLAGS (O_RDWR | O_CREAT | O_TRUNC)
#define CHECK(condition) ((condition) ? (void)0 : (fprintf(stderr, "line %d failed\n", __LINE__), abort()))

extern typeof(write) __write;
extern typeof(pread) __pread64;
ssize_t __pread_chk(int fd, void *data, size_t size, off_t at, size_t room);
ssize_t __read_chk(int fd, void *data, size_t size, size_t room);
int __open_2(const char *name, int flags);

static char block[100];
static void *libc;
static typeof(open) *kept_open;
static typeof(write) *kept_write;
static typeof(pread) *kept_pread;
static typeof(syscall) *kept_syscall;
static typeof(posix_spawn) *kept_spawn;
static typeof(waitpid) *kept_waitpid;
static typeof(execl) *kept_execl;

__attribute__((constructor)) static void keep_pointers(void) {
    libc = dlopen("libc.so.6", RTLD_NOW);
    kept_open = dlsym(libc, "open");
    kept_write = dlsym(libc, "write");
    kept_pread = dlsym(libc, "pread");
    kept_syscall = dlsym(libc, "syscall");
    kept_spawn = dlsym(libc, "posix_spawn");
    kept_waitpid = dlsym(libc, "waitpid");
    kept_execl = dlsym(libc, "execl");
}

static void use(int fd, typeof(write) *put, typeof(pread) *get) {
    CHECK(put(fd, block, 100) == 100 && get(fd, block, 100, 0) == 100);
    close(fd);
    errno = 0;
    CHECK(put(fd, block, 100) == -1 && errno == EBADF);
}

void by_import(const char *name) {
    use(open(name, FLAGS, 0600), write, pread);
}

void by_kept_pointer(const char *name) {
    use(kept_open(name, FLAGS, 0600), kept_write, kept_pread);
}

void by_alias(const char *name) {
    use(open64(name, FLAGS, 0600), __write, __pread64);
}

void by_version(const char *name) {
    typeof(open) *old_open = dlvsym(libc, "open", "GLIBC_2.2.5");
    use(old_open(name, FLAGS, 0600), dlvsym(libc, "write", "GLIBC_2.2.5"), dlvsym(libc, "pread", "GLIBC_2.2.5"));
}

void by_fortified(const char *name) {
    CHECK(syscall(SYS_mknod, name, 0600, 0) == 0 || errno == EEXIST);
    int fd = __open_2(name, O_RDWR);
    CHECK(pwrite(fd, block, 100, 0) == 100 && __pread_chk(fd, block, 100, 0, sizeof block) == 100);
    close(fd);
}

void by_syscall(const char *name) {
    int fd = syscall(SYS_openat, AT_FDCWD, name, FLAGS, 0600);
    CHECK(syscall(SYS_pwrite64, fd, block, 100, 0) == 100 && kept_syscall(SYS_read, fd, block, 100) == 100);
    close(fd);
}

void by_dprintf(const char *name) {
    int fd = open(name, FLAGS, 0600);
    CHECK(dprintf(fd, "%100d", 1) == 100 && lseek(fd, 0, SEEK_SET) == 0 && __read_chk(fd, block, 100, 100) == 100);
    close(fd);
}

void by_stream(const char *name) {
    FILE *stream = fopen(name, "w+");
    CHECK(fwrite(block, 100, 1, stream) == 1 && fflush(stream) == 0);
    CHECK(preadv2(fileno(stream), &(struct iovec){block, 100}, 1, 0, 0) == 100);
    fclose(stream);
}

void by_queue(const char *name) {
    struct aiocb task = {.aio_fildes = open(name, FLAGS, 0600), .aio_buf = block, .aio_nbytes = 100}, *list[] = {&task};
    task.aio_sigevent.sigev_notify = SIGEV_NONE;
    CHECK(aio_write(&task) == 0 && aio_suspend((const struct aiocb **)list, 1, NULL) == 0 && aio_return(&task) == 100);
    task.aio_lio_opcode = LIO_READ;
    CHECK(lio_listio(LIO_WAIT, list, 1, NULL) == 0 && aio_return(&task) == 100);
    close(task.aio_fildes);
}

static int callbacks_fd;

/* The compiler ends it with a jump, so `pwrite` returns straight into the C library. */
static void write_and_return(void) {
    pwrite(callbacks_fd, block, 100, 0);
}

void by_callback(const char *name) {
    callbacks_fd = open(name, FLAGS, 0600);
    pthread_once(&(pthread_once_t){PTHREAD_ONCE_INIT}, write_and_return);
    CHECK(read(callbacks_fd, block, 100) == 100);
    close(callbacks_fd);
}

/* Runs `program -I SCRIPT` twice with an empty environment or none of pex's, and waits. */
void start_children(const char *program, const char *script) {
    pid_t pid;
    int status;
    CHECK(kept_spawn(&pid, program, NULL, NULL, (char *[]){"python", "-I", (char *)script, NULL}, (char *[]){NULL}) ==
          0);
    CHECK(kept_waitpid(pid, &status, 0) == pid && WIFSIGNALED(status));
    if (!(pid = fork()))
        _exit(kept_execl(program, "python", "-I", script, NULL));
    CHECK(kept_waitpid(pid, &status, 0) == pid && WIFSIGNALED(status));
}
