/* A `new` that fails: its handler runs, allocates and throws, and what follows is still seen. */
#include <cstdio>
#include <cstdlib>
#include <new>

#define APART extern "C" __attribute__((noinline))

void *volatile kept;
static char *reserve;
static volatile size_t too_much = 1ul << 62;

APART void handler() {
    delete[] reserve;
    kept = malloc(77);
    std::set_new_handler(nullptr);
}

APART void reserves() {
    reserve = new char[5000];
}

APART void afterwards() {
    kept = new char[123];
}

int main() {
    reserves();
    std::set_new_handler(handler);
    try {
        kept = new char[too_much];
    } catch (const std::bad_alloc &) {
        puts("caught");
    }
    printf("%p %p\n", new (std::nothrow) char[too_much], malloc(too_much));
    afterwards();
}
