/* Memory that no allocator reports. The argument names a scenario. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define APART static __attribute__((noinline))
#define PRIVATE (MAP_PRIVATE | MAP_ANONYMOUS)
#define READ_WRITE (PROT_READ | PROT_WRITE)
#define MB (1l << 20)

static inline __attribute__((always_inline)) void touch(volatile char *start, long size) {
    for (long at = 0; at < size; at += 4096)
        start[at] = 1;
}

APART char *reserve(long size, int flags) {
    char *start = mmap(NULL, size, READ_WRITE, flags, -1, 0);
    return start == MAP_FAILED ? abort(), NULL : start;
}

APART void fill_first(char *start) {
    touch(start, 16 * MB);
}

APART void fill_second(char *start) {
    touch(start, 8 * MB);
}

APART long only_read(const volatile char *start) {
    long sum = 0;
    for (long at = 0; at < 8 * MB; at += 4096)
        sum += start[at];
    return sum;
}

static char *arena(void) {
    char *start = reserve(1024 * MB, PRIVATE | MAP_NORESERVE);
    fill_first(start);
    fill_second(start + 100 * MB);
    only_read(start + 200 * MB);
    return start;
}

static void gives_back(void) {
    char *start = arena();
    munmap(start, 4 * MB);
    madvise(start + 4 * MB, 2 * MB, MADV_DONTNEED);
    madvise(start + 100 * MB, 3 * MB, MADV_FREE);
}

static void reuses(void) {
    char *start = reserve(16 * MB, PRIVATE);
    fill_first(start);
    madvise(start, 16 * MB, MADV_FREE);
    fill_second(start);
}

APART void cover(char *start) {
    if (mmap(start, 2 * MB, READ_WRITE, PRIVATE | MAP_FIXED | MAP_POPULATE, -1, 0) == MAP_FAILED)
        abort();
}

APART void enlarge(char *start) {
    if (mremap(start, 8 * MB, 40 * MB, MREMAP_MAYMOVE) == MAP_FAILED)
        abort();
}

static void remaps(void) {
    char *first = reserve(16 * MB, PRIVATE), *second = reserve(8 * MB, PRIVATE);
    fill_first(first);
    fill_second(second);
    munmap(first + MB, MB);
    munmap(first + 1, MB); /* This fails. */
    cover(first + 4 * MB);
    enlarge(second);
}

static void moves_break(void) {
    free(malloc(100));
    sbrk(-(long)sbrk(0) & 4095);
    fill_first(sbrk(32 * MB));
    sbrk(-20 * MB);
}

static void calls_syscall(void) {
    char *start = (char *)syscall(SYS_mmap, NULL, 64 * MB, READ_WRITE, PRIVATE, -1, 0);
    fill_first(start);
    syscall(SYS_munmap, start, 4 * MB);
}

static long bare_call(long number, long a, long b, long c, long d, long e) {
    register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = 0;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
}

static void calls_kernel(void) {
    long start = bare_call(SYS_mmap, 1l << 40, 64 * MB, READ_WRITE, PRIVATE, -1);
    fill_first((char *)start);
    bare_call(SYS_munmap, start, 4 * MB, 0, 0, 0);
}

static void *work(void *unused) {
    fill_first(malloc(16 * MB));
    char stack[MB];
    touch(stack, sizeof stack);
    return unused;
}

static void has_only_blocks(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, work, NULL);
    pthread_join(thread, NULL);
    for (int block = 0; block < 128; block++)
        touch(malloc(MB / 16), MB / 16);
    fill_second(calloc(64, MB));
}

static void *volatile kept;

/* 16 MB of freed blocks lie between kept ones. 8 MB in the heap and 32 MB in a mapping are never touched. */
static void has_holes(void) {
    void *freed[256];
    for (int block = 0; block < 256; block++) {
        touch(freed[block] = malloc(MB / 16), MB / 16);
        kept = malloc(16);
    }
    for (int block = 0; block < 256; block++)
        free(freed[block]);
    for (int block = 0; block < 80; block++)
        kept = malloc(MB / 10);
    free(kept = malloc(32 * MB));
}

static void peaks_twice(void) {
    free(kept = malloc(256 * MB));
    fill_first(kept = malloc(40 * MB));
    free(kept);
}

APART void takes_page(char *page) {
    touch(page, 1);
}

APART void only_allocates(void) {
    free(kept = malloc(100));
}

APART void interleaves(void) {
    char *start = reserve(64 * MB, PRIVATE);
    for (long at = 0; at < 64 * MB; at += 4096) {
        takes_page(start + at);
        only_allocates();
    }
}

APART void descends(int depth) {
    if (depth)
        descends(depth - 1);
    else
        kept = malloc(MB);
    __asm__ volatile("");
}

static void forks(void) {
    char *start = reserve(64 * MB, PRIVATE), *shared = reserve(64 * MB, MAP_SHARED | MAP_ANONYMOUS);
    fill_first(start);
    for (int child = 0; child < 2; child++)
        if (fork() == 0) {
            fill_second(start + 32 * MB);
            touch(shared, 4 * MB);
            munmap(start, 16 * MB);
            exit(0);
        }
    while (wait(NULL) > 0)
        continue;
}

static void forbid_mincore(void) {
    struct sock_filter steps[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
                                  BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mincore, 0, 1),
                                  BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
                                  BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, steps}))
        abort();
}

APART void fill_and_die(char *start) {
    touch(start, 256 * MB);
    bare_call(SYS_kill, bare_call(SYS_getpid, 0, 0, 0, 0, 0), SIGKILL, 0, 0, 0);
}

int main(int count, char **words) {
    const char *name = words[count - 1];
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    if (!strcmp(name, "sandboxed"))
        forbid_mincore();
    if (!strcmp(name, "arena") || !strcmp(name, "sandboxed") || !strcmp(name, "killed") || !strcmp(name, "executes"))
        arena();
    if (!strcmp(name, "killed"))
        raise(SIGKILL);
    if (!strcmp(name, "executes"))
        execl("/proc/self/exe", words[0], "nothing", NULL);
    if (!strcmp(name, "killed_at_work"))
        fill_and_die(reserve(1024 * MB, PRIVATE | MAP_NORESERVE));
    if (!strcmp(name, "gives_back"))
        gives_back();
    if (!strcmp(name, "reuses"))
        reuses();
    if (!strcmp(name, "remaps"))
        remaps();
    if (!strcmp(name, "moves_break"))
        moves_break();
    if (!strcmp(name, "calls_syscall"))
        calls_syscall();
    if (!strcmp(name, "calls_kernel"))
        calls_kernel();
    if (!strcmp(name, "has_only_blocks"))
        has_only_blocks();
    if (!strcmp(name, "has_holes"))
        has_holes();
    if (!strcmp(name, "peaks_twice"))
        peaks_twice();
    if (!strcmp(name, "interleaves"))
        interleaves();
    if (!strcmp(name, "descends"))
        descends(3000);
    if (!strcmp(name, "forks"))
        forks();
    return 0;
}
