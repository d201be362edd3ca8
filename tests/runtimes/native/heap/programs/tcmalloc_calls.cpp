/* tcmalloc's own functions, mixed with the standard ones. Only `leaks` leaves blocks. */
#include <gperftools/tcmalloc.h>

#include <cstdlib>

#define APART extern "C" __attribute__((noinline))

void *volatile kept;

APART void tidies() {
    tc_free(kept = malloc(1));
    free(kept = tc_calloc(2, 5));
    tc_free_sized(kept = tc_memalign(64, 100), 100);
    tc_delete(kept = tc_new(1000));
    tc_deletearray_sized(kept = tc_newarray(10000), 10000);
    kept = nullptr;
}

APART void leaks() {
    void *block;
    kept = tc_realloc(tc_malloc(5), 70);
    if (tc_posix_memalign(&block, 32, 600) == 0)
        kept = new char[8000];
}

int main() {
    tidies();
    leaks();
}
