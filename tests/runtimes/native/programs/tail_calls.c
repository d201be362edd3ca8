/* Functions that end by jumping to another: in a short chain, into a library, and to each other for a long time. */
#include "counted.h"

LEAF(later)
LEAF(third)

COUNTED void second(void) {
    touched = 2;
    third();
}

COUNTED void first(void) {
    touched = 1;
    second();
}

COUNTED int say(const char *text) {
    return puts(text);
}

int is_odd(int number);

COUNTED int is_even(int number) {
    return number ? is_odd(number - 1) : 1;
}

COUNTED int is_odd(int number) {
    return number ? is_even(number - 1) : 0;
}

int main(void) {
    for (int round = 0; round < 100; round++)
        first();
    say(is_even(1000 + touched - 1) ? "even" : "odd");
    later();
    return 0;
}
