// Spends its time in a template of the standard library.
#include <algorithm>
#include <vector>

namespace mill {
struct Stone {
    std::vector<long> grains;

    __attribute__((noinline)) void grind(long count) {
        for (long at = 0; at < count; at++)
            grains.push_back(at * at % 1000003);
        std::sort(grains.begin(), grains.end());
    }
};
}

int main() {
    for (int turn = 0; turn < 30; turn++)
        mill::Stone().grind(100000);
}
