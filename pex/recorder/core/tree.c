/* The tree in which stacks are counted. */
#include "recorder/core/tree.h"

/* Open addressing. An entry is a node's number plus 1. */
static uint32_t *lookup;
static size_t lookup_size;

static struct node_entry *nodes(void) {
    return store_table(NODE_TABLE);
}

static uint32_t *entry_for(const struct node_entry *wanted) {
    for (size_t at = mix(mix(wanted->parent, wanted->thread), (uint64_t)wanted->code_id << 32 | wanted->position);;
         at++) {
        uint32_t *entry = &lookup[at & (lookup_size - 1)];
        if (!*entry || !memcmp(&nodes()[*entry - 1], wanted, offsetof(struct node_entry, metrics)))
            return entry;
    }
}

static int32_t child(int32_t parent, uint32_t thread, struct step step, enum urgency urgency) {
    size_t count = store->tables[NODE_TABLE].used / sizeof(struct node_entry);
    if (2 * count >= lookup_size) {
        free(lookup);
        lookup = NULL;
        lookup_size = lookup_size ? 2 * lookup_size : PAGE;
        lookup = allocate(lookup_size * sizeof *lookup);
        for (size_t node = 0; node < count; node++)
            *entry_for(&nodes()[node]) = node + 1;
    }
    struct node_entry wanted = {.parent = parent, .thread = thread, .code_id = step.code_id, .position = step.position};
    uint32_t *entry = entry_for(&wanted);
    if (!*entry && store_add(NODE_TABLE, &wanted, sizeof wanted, urgency))
        *entry = count + 1;
    return (int32_t)*entry - 1;
}

/* A program profile asks only which frames are on a stack, and which are nearest. So each is kept where it is
 * innermost, and recursion cannot fill the tree. */
static const struct path *without_repeats(const struct path *path) {
    static struct path kept;
    static struct { uint64_t key, turn; } seen[1 << 13];
    static uint64_t turn;
    _Static_assert(COUNT_OF(seen) > 2 * COUNT_OF(kept.steps), "It must keep free entries.");
    turn++;
    kept.depth = 0;
    for (const struct step *step = path->steps; step < path->steps + path->depth; step++) {
        uint64_t key = (uint64_t)step->code_id << 32 | step->position, at = mix(0, key) % COUNT_OF(seen);
        while (seen[at].turn == turn && seen[at].key != key)
            at = (at + 1) % COUNT_OF(seen);
        if (seen[at].turn != turn)
            path_add(&kept, step->code_id, step->position);
        seen[at].key = key;
        seen[at].turn = turn;
    }
    return &kept;
}

int32_t tree_node(uint32_t thread, const struct path *path) {
    int32_t node = NO_NODE;
    path = store->options & WHOLE_STACKS ? path : without_repeats(path);
    for (size_t level = path->depth; level--;)
        if ((node = child(node, thread, path->steps[level], FOR_CALLERS)) == NO_NODE)
            break;
    if (node == NO_NODE && (node = child(NO_NODE, thread, (struct step){OUTER_CODE, 0}, FOR_COUNTS)) != NO_NODE)
        node = child(node, thread, path->steps[0], FOR_COUNTS);
    return node;
}

void tree_count(int32_t node, bool waiting, uint32_t count, uint64_t time_ns, struct timed_sample_entry **latest) {
    if (count && node == NO_NODE) {
        store->lost += waiting ? 0 : count;
        *latest = NULL;
        return;
    }
    for (uint16_t part; (part = clamp(count, 0, UINT16_MAX)); count -= part, time_ns += part * store->interval_ns) {
        struct timed_sample_entry *run = *latest, sample = {time_ns, node, part, waiting};
        if (run && run->node == sample.node && run->is_wait == waiting && run->count + part <= UINT16_MAX)
            run->count += part;
        else if (!(store->options & KEEP_TIMED_SAMPLES) ||
                 !(*latest = store_add(TIMED_SAMPLE_TABLE, &sample, sizeof sample, FOR_TIMED_SAMPLES)))
            nodes()[node].metrics[waiting ? WAIT_SAMPLES : CPU_SAMPLES] += part;
    }
}

void tree_forget(void) {
    free(lookup);
    lookup = NULL;
    lookup_size = 0;
}
