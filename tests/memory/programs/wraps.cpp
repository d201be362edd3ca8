// Each function that main calls leaks through another kind of wrapper.
#include <cstdlib>
#include <cstring>
#include <string>
#include <vector>

#define KEPT __attribute__((noinline))

void *volatile last;
volatile size_t small = 1000, large = 50000;

KEPT void *xmalloc(size_t size) {
    void *block = malloc(size);
    if (!block)
        abort();
    return block;
}

KEPT char *buffer_of(size_t size) {
    return static_cast<char *>(memset(xmalloc(size + 1), 1, size));
}
KEPT void *new_node() {
    return memset(xmalloc(64), 1, small / 100);
}

KEPT void by_name() {
    last = xmalloc(7000);
}
KEPT void for_keys() {
    last = buffer_of(small);
}
KEPT void for_values() {
    last = buffer_of(large);
}
KEPT void left() {
    last = new_node();
}
KEPT void right() {
    last = static_cast<char *>(new_node()) + 1;
}
KEPT void in_vector() {
    last = new std::vector<char>(3 * large);
}
KEPT void in_string() {
    last = new std::string(4 * large, 'x');
}

int main() {
    by_name();
    for_keys();
    for_values();
    left();
    right();
    in_vector();
    in_string();
}
