#include <fstream>
#include <string>

int main() {
    std::ofstream("lines") << std::string(20000, 'x') << '\n' << "last\n";
    std::ifstream lines("lines");
    for (std::string line; std::getline(lines, line);)
        ;
}
