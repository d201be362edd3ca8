// Runs templates of the standard library, both inlined and not.
#include <algorithm>
#include <cstdio>

namespace shop {
struct Till {
    int prices[64];

    int total() const
    {
        int sum = 0;
        for (int price : prices)
            sum += std::max(price, 3);
        return sum;
    }
};
}

int main(int count, char **)
{
    shop::Till till;
    for (int at = 0; at < 64; at++)
        till.prices[at] = at * count * 37 % 11;
    std::sort(till.prices, till.prices + 64);
    std::printf("%d\n", till.total());
}
