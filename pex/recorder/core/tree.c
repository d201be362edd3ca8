/* The tree in which stacks are counted. */
#include "recorder/core/tree.h"

#include "recorder/core/recorder.h"

static uint32_t *entry_for(const struct tree *tree, const struct node_entry *nodes, const struct node_entry *wanted) {
    for (size_t at =
             mix(mix(wanted->parent, wanted->thread), (uint64_t)wanted->code_id << 32 | wanted->detail.position);
         ; at++) {
        uint32_t *entry = &tree->lookup[at & (tree->lookup_size - 1)];
        if (!*entry || !memcmp(&nodes[*entry - 1], wanted, offsetof(struct node_entry, metrics)))
            return entry;
    }
}

static int32_t child(struct recorder *recorder, int32_t parent, uint32_t thread, struct step step,
                     enum urgency urgency) {
    struct tree *tree = &recorder->tree;
    const struct node_entry *nodes = store_table(&recorder->store, NODE_TABLE);
    size_t count = recorder->store.header->tables[NODE_TABLE].used / sizeof *nodes;
    if (2 * count >= tree->lookup_size) {
        tree_clear(tree);
        tree->lookup_size = tree->lookup_size ? 2 * tree->lookup_size : PAGE;
        tree->lookup = allocate(tree->lookup_size * sizeof *tree->lookup);
        for (size_t node = 0; node < count; node++)
            *entry_for(tree, nodes, &nodes[node]) = node + 1;
    }
    struct node_entry wanted = {.parent = parent, .thread = thread, .code_id = step.code_id, .detail = step.detail};
    uint32_t *entry = entry_for(tree, nodes, &wanted);
    if (!*entry && store_add(&recorder->store, NODE_TABLE, &wanted, sizeof wanted, urgency))
        *entry = count + 1;
    return (int32_t)*entry - 1;
}

/* A program profile asks only which frames are on a stack, and which are nearest. So each is kept where it is
 * innermost, and recursion cannot fill the tree. */
static const struct path *without_repeats(struct tree *tree, const struct path *path) {
    _Static_assert(COUNT_OF(tree->seen) > 2 * COUNT_OF(path->steps), "The set of seen frames must keep free entries.");
    uint64_t turn = ++tree->turn;
    tree->kept.depth = 0;
    for (const struct step *step = path->steps; step < path->steps + path->depth; step++) {
        uint64_t key = (uint64_t)step->code_id << 32 | step->detail.position, at = mix(0, key) % COUNT_OF(tree->seen);
        while (tree->seen[at].turn == turn && tree->seen[at].key != key)
            at = (at + 1) % COUNT_OF(tree->seen);
        if (tree->seen[at].turn != turn)
            tree->kept.steps[tree->kept.depth++] = *step;
        tree->seen[at].key = key;
        tree->seen[at].turn = turn;
    }
    return &tree->kept;
}

int32_t tree_node(const struct task *task, const struct path *path) {
    struct recorder *recorder = task->process->recorder;
    int32_t node = NO_NODE;
    path = recorder->store.header->options & WHOLE_STACKS ? path : without_repeats(&recorder->tree, path);
    for (size_t level = path->depth; level--;)
        if ((node = child(recorder, node, task->number, path->steps[level], FOR_CALLERS)) == NO_NODE)
            break;
    if (node == NO_NODE &&
        (node = child(recorder, NO_NODE, task->number, (struct step){.code_id = OUTER_CODE}, FOR_COUNTS)) != NO_NODE)
        node = child(recorder, node, task->number, path->steps[0], FOR_COUNTS);
    return node;
}

int32_t tree_leaf(const struct task *task, int32_t node, struct step step) {
    return node == NO_NODE ? NO_NODE : child(task->process->recorder, node, task->number, step, FOR_COUNTS);
}

void tree_count(struct task *task, int32_t node, bool waiting, uint32_t count, uint64_t time_ns) {
    struct store *store = &task->process->recorder->store;
    struct node_entry *nodes = store_table(store, NODE_TABLE);
    if (count && node == NO_NODE) {
        store->header->lost += waiting ? 0 : count;
        task->latest = NULL;
        return;
    }
    for (uint16_t part; (part = clamp(count, 0, UINT16_MAX)); count -= part, time_ns += part * store->interval_ns) {
        struct timed_sample_entry *run = task->latest, sample = {time_ns, node, part, waiting};
        if (run && run->node == sample.node && run->is_wait == waiting && run->count + part <= UINT16_MAX)
            run->count += part;
        else if (!(store->header->options & KEEP_TIMED_SAMPLES) ||
                 !(task->latest = store_add(store, TIMED_SAMPLE_TABLE, &sample, sizeof sample, FOR_TIMED_SAMPLES)))
            nodes[node].metrics[waiting ? WAIT_SAMPLES : CPU_SAMPLES] += part;
    }
}

void tree_count_awaits(const struct task *task, int32_t node, uint64_t count, uint64_t time_ns) {
    struct store *store = &task->process->recorder->store;
    for (uint16_t part; store->header->options & KEEP_TIMED_SAMPLES && (part = clamp(count, 0, UINT16_MAX));
         count -= part) {
        struct timed_sample_entry sample = {time_ns, node, part, true};
        if (!store_add(store, TIMED_SAMPLE_TABLE, &sample, sizeof sample, FOR_TIMED_SAMPLES))
            break;
    }
    ((struct node_entry *)store_table(store, NODE_TABLE))[node].metrics[WAIT_SAMPLES] += count;
}

void tree_uncount(struct task *task, int32_t node, uint32_t count) {
    struct node_entry *nodes = store_table(&task->process->recorder->store, NODE_TABLE);
    if (task->latest && task->latest->node == (uint32_t)node)
        task->latest->count -= clamp(count, 0, task->latest->count);
    else if (node != NO_NODE)
        nodes[node].metrics[WAIT_SAMPLES] -= clamp(count, 0, nodes[node].metrics[WAIT_SAMPLES]);
}

void tree_clear(struct tree *tree) {
    free(tree->lookup);
    tree->lookup = NULL;
}
