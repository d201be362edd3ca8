/* Four stages of everyday C. The arguments scale the first one's work and the others'. */
#include <regex.h>
#include <stdio.h>
#include <stdlib.h>

enum { TURNS = 300, ITEMS = 2000 };

static volatile long sink;

static int by_value(const void *a, const void *b) {
    return *(const int *)a - *(const int *)b;
}

__attribute__((noipa)) static void stage_sort(int turns) {
    static int items[ITEMS];
    while (turns--) {
        for (int i = 0; i < ITEMS; i++)
            items[i] = rand() % 100000;
        qsort(items, ITEMS, sizeof *items, by_value);
    }
}

__attribute__((noipa)) static void stage_format(int turns) {
    char text[64];
    for (int i = 0; i < turns * ITEMS / 2; i++) {
        snprintf(text, sizeof text, "%d.%02d EUR", i, i % 100);
        sink += strtod(text, NULL);
    }
}

__attribute__((noipa)) static void stage_match(int turns) {
    regex_t pattern;
    regcomp(&pattern, "[a-z]+@[a-z]+\\.(com|org)", REG_EXTENDED);
    for (int i = 0; i < turns * 200; i++)
        sink += regexec(&pattern, "please write to sales@example.org soon", 0, NULL, 0);
}

__attribute__((noipa)) static void stage_allocate(int turns) {
    static void *blocks[ITEMS];
    for (int i = 0; i < turns * ITEMS * 3; i++) {
        void **block = &blocks[rand() % ITEMS];
        free(*block);
        *block = malloc(16 + i % 400);
    }
}

int main(int count, char **arguments) {
    if (count != 3)
        return 2;
    int others = TURNS * atof(arguments[2]);
    stage_sort(TURNS * atof(arguments[1]));
    stage_format(others);
    stage_match(others);
    stage_allocate(others);
}
