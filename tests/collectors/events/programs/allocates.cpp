// Every way to allocate, each in a function of its own. With an argument, only those that valgrind can follow.
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <malloc.h>
#include <new>
#include <sys/mman.h>

struct alignas(64) Wide {
    char bytes[192];
};

static volatile size_t too_much = 1ull << 60;
static char *reserve;

extern "C" {
void family() {
    void *blocks[] = {malloc(10), calloc(3, 7), aligned_alloc(64, 128), memalign(32, 40), valloc(50), nullptr};
    errno = EDOM + posix_memalign(&blocks[5], 16, 60);
    blocks[0] = realloc(blocks[0], 5000);
    for (void *block : blocks)
        free(block);
    free(nullptr);
    printf("%d\n", errno);
}

void inside_libc() {
    free(strdup("seven.."));
    fclose(fopen("/dev/null", "r"));
}

void operators() {
    delete new long;
    delete[] new char[100];
    delete new (std::nothrow) int;
    delete new Wide;
    delete[] new (std::nothrow) Wide[2];
}

void leaks() {
    for (int i = 0; i < 3; i++)
        reserve = strdup("lost");
    reserve = new char[777];
}

void gives_up_reserve() {
    delete[] reserve;
    std::set_new_handler(nullptr);
}

void fails() {
    void *block = malloc(11);
    printf("%p %p %p ", malloc(too_much), realloc(block, too_much), reallocarray(block, too_much, 16));
    printf("%d %p\n", errno, new (std::nothrow) char[too_much]);
    std::set_new_handler(gives_up_reserve);
    try {
        reserve = new char[too_much];
    } catch (const std::bad_alloc &) {
        puts("caught");
    }
    printf("%p\n", realloc(reallocarray(block, 2, 11), 0));
}

void maps() {
    void *start = mmap(nullptr, 8192, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    start = mremap(start, 8192, 1 << 20, MREMAP_MAYMOVE);
    printf("%d\n", munmap((char *)start + 1, 4096));
    munmap(start, 1 << 20);
}
}

int main(int count, char **) {
    puts("begins");
    family();
    inside_libc();
    operators();
    leaks();
    if (count == 1) {
        fails();
        maps();
    }
}
