/* Makes, resizes and frees blocks of all sizes at random, in three functions, and prints its own books of each. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { PLACES = 20000, STEPS = 150000, MAKERS = 3 };

static struct books { long allocations, bytes, frees, live, at_peak; } books[MAKERS];
static struct {
    void *block;
    long size;
    int maker;
} places[PLACES];
static long total, peak;

static unsigned draw(unsigned limit) {
    static uint64_t state = 1;
    state = state * 6364136223846793005 + 1442695040888963407;
    return (state >> 33) % limit;
}

void *plain(void *old, long size) {
    free(old);
    return malloc(size);
}

void *zeroed(void *old, long size) {
    free(old);
    return calloc(1, size);
}

void *resized(void *old, long size) {
    return realloc(old, size);
}

int main(void) {
    void *(*makers[])(void *, long) = {plain, zeroed, resized};
    for (int step = 0; step < STEPS; step++) {
        int at = draw(PLACES), maker = draw(MAKERS);
        if (places[at].block) {
            books[places[at].maker].frees++;
            books[places[at].maker].live -= places[at].size;
            total -= places[at].size;
        }
        if (step > STEPS / 2 && draw(2)) {
            free(places[at].block);
            places[at].block = NULL;
            continue;
        }
        long size = 1 + draw(draw(50) ? 520 : draw(20) ? 5000 : 300000);
        places[at] = (typeof(*places)){makers[maker](places[at].block, size), size, maker};
        books[maker].allocations++;
        books[maker].bytes += size;
        books[maker].live += size;
        if ((total += size) > peak) {
            peak = total;
            for (int each = 0; each < MAKERS; each++)
                books[each].at_peak = books[each].live;
        }
    }
    for (struct books *each = books; each < books + MAKERS; each++) {
        char line[200]; /* The buffer of stdout would be one more block. */
        snprintf(line, sizeof line, "%ld %ld %ld %ld %ld\n", each->allocations, each->bytes, each->frees, each->at_peak,
                 each->live);
        write(1, line, strlen(line));
    }
}
