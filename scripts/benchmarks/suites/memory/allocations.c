/* Three ways of using malloc, in lockstep. benchmarks/lockstep.py describes the exchange. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noipa)) static

static uint64_t next_random(void) {
    static uint64_t state = 1;
    state = state * 6364136223846793005 + 1442695040888963407;
    return state >> 33;
}

/* Nothing but malloc and free. */
APART void churn(long repeats) {
    static void *volatile held[1024];
    for (long i = 0; i < repeats; i++) {
        free(held[i % 1024]);
        held[i % 1024] = malloc(16 + i % 200);
    }
}

struct node {
    uint64_t key;
    struct node *children[2];
};

APART struct node *insert(struct node *node, uint64_t key) {
    if (node)
        node->children[key > node->key] = insert(node->children[key > node->key], key);
    else if ((node = calloc(1, sizeof *node)))
        node->key = key;
    return node;
}

APART void destroy(struct node *node) {
    for (int side = 0; node && side < 2; side++)
        destroy(node->children[side]);
    free(node);
}

/* Many small blocks are live at once, and each is made below a recursion. */
APART void tree(long repeats) {
    struct node *root = NULL;
    while (repeats--)
        root = insert(root, next_random());
    destroy(root);
}

APART char *format_record(uint64_t id) {
    char line[100];
    snprintf(line, sizeof line, "customer %lu owes %.2f", id, id % 100000 / 100.0);
    return strdup(line);
}

static int by_text(const void *left, const void *right) {
    return strcmp(*(char *const *)left, *(char *const *)right);
}

/* Formats and sorts strings, so that allocating is a part of the work, and the C library does it. */
APART void records(long repeats) {
    char **lines = malloc(repeats * sizeof *lines);
    for (long i = 0; i < repeats; i++)
        lines[i] = format_record(next_random());
    qsort(lines, repeats, sizeof *lines, by_text);
    for (long i = 0; i < repeats; i++)
        free(lines[i]);
    free(lines);
}

static double seconds(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec + now.tv_nsec / 1e9;
}

int main(void) {
    setlinebuf(stdout);
    printf("ready %d\n", getpid());
    char name[32];
    for (long repeats; scanf("%31s %ld", name, &repeats) == 2;) {
        void (*work)(long) = !strcmp(name, "churn") ? churn : !strcmp(name, "tree") ? tree : records;
        double cpu = seconds(CLOCK_THREAD_CPUTIME_ID), elapsed = seconds(CLOCK_MONOTONIC);
        work(repeats);
        elapsed = seconds(CLOCK_MONOTONIC) - elapsed;
        printf("done %.9f %.9f\n", elapsed, seconds(CLOCK_THREAD_CPUTIME_ID) - cpu);
    }
}
