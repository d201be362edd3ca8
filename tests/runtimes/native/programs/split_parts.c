/* gcc -O2 gives one function a cold part, splits another, and makes a specialised copy of a third. */
#include "counted.h"

LEAF(later)

COUNTED __attribute__((cold)) void complain(int number) {
    touched = number;
}

COUNTED void has_cold_part(int number) {
    if (number % 10 == 0) {
        complain(number);
        complain(-number);
    }
    later();
    STAY();
}

#define TEN_TIMES(work) work, work, work, work, work, work, work, work, work, work

void has_part(int number) {
    if (__builtin_expect(number % 4, 1))
        return;
    TEN_TIMES(printf("%d\n", number + touched));
}

void (*volatile through_pointer)(int) = has_part;

static __attribute__((noinline)) int has_copy(int number, int factor) {
    return touched = number * factor;
}

COUNTED void inlines_the_start(int number) {
    has_part(number);
    STAY();
}

int main(void) {
    for (int i = 0; i < 100; i++) {
        has_cold_part(i);
        through_pointer(i);
        has_copy(i, 7);
    }
    inlines_the_start(0);
    return 0;
}
