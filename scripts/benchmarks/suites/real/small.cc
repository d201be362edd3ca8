// A small input for g++, whose headers give cc1plus tens of millions of calls to make.
#include <map>
#include <string>

int distinct_words() {
    std::map<std::string, int> counts;
    counts["pex"] = 1;
    return counts.size();
}
