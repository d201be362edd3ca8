/* Has the C library start a shell for its argument, in each of the three ways. */
#include <stdio.h>
#include <stdlib.h>
#include <wordexp.h>

int main(int count, char **words) {
    char substitution[4200];
    wordexp_t found;
    snprintf(substitution, sizeof substitution, "$(%s >/dev/null; echo one two)", words[1]);
    if (wordexp(substitution, &found, 0) == 0)
        printf("%zu %s\n", found.we_wordc, found.we_wordv[1]);
    fflush(stdout);
    return system(words[1]) || pclose(popen(words[1], "w"));
}
