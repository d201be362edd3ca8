// Throws through three frames with destructors, and rethrows. The standard library throws too.
#include <stdexcept>
#include <vector>

#include "counted.h"

extern "C" {
LEAF(released)
LEAF(noticed)
LEAF(later)
}

struct Guard {
    const char *name;
    __attribute__((always_inline)) ~Guard() {
        puts(name);
        released();
    }
};

COUNTED void inner(int round) {
    Guard guard{"inner"};
    if (round % 2)
        throw std::runtime_error("odd");
    touched = std::vector<int>(1).at(round + 1);
}

COUNTED void middle(int round) {
    Guard guard{"middle"};
    try {
        inner(round);
    } catch (...) {
        noticed();
        throw;
    }
}

COUNTED void outer(int round) {
    Guard guard{"outer"};
    middle(round);
}

namespace payroll {
template <typename Amount> COUNTED Amount twice(Amount amount) {
    touched = 1;
    return amount + amount;
}
} // namespace payroll

int main(int count, char **) {
    for (int round = 0; round < 10; round++) {
        try {
            outer(round);
        } catch (const std::exception &error) {
            puts(error.what());
        }
        later();
    }
    return payroll::twice<long>(count) - 2;
}
