/* Making heap sites, and folding them when storage runs short. */
#include "agent/heap/sites.h"

#include "agent/core/lock.h"
#include "agent/core/own_stack.h"
#include "runtimes/agent.h"

enum { FIRST_INDEX_SIZE = PAGE / sizeof(uint32_t), MOST_ENDED = 4 };

static void enter_in_index(struct account *account, uint32_t row) {
    const struct heap_site *site = ledger_row(row);
    uint32_t at = sites_home(account, site->parent, site->procedure, site->location);
    while (account->index[at])
        at = (at + 1) & account->index_mask;
    account->index[at] = row;
}

void sites_unmap_index(struct account *account) {
    uint32_t *index = __atomic_exchange_n(&account->index, NULL, __ATOMIC_RELEASE);
    if (index)
        KERNEL(munmap, index, (account->index_mask + 1ul) * sizeof *index);
}

static bool resize_index(struct account *account, size_t size) {
    struct account fresh = {.index = ledger_pages(size * sizeof *fresh.index), .index_mask = size - 1};
    if (!fresh.index)
        return false;
    for (size_t at = 0; account->index && at <= account->index_mask; at++)
        if (account->index[at])
            enter_in_index(&fresh, account->index[at]);
    sites_unmap_index(account);
    account->index_mask = fresh.index_mask;
    __atomic_store_n(&account->index, fresh.index, __ATOMIC_RELEASE);
    return true;
}

static void describe(uint32_t row, enum heap_row_kind kind, struct heap_site description) {
    *ledger_row(row) = description;
    __atomic_store_n(&ledger_row(row)->kind, kind, __ATOMIC_RELEASE);
}

bool sites_make_root(struct account *account, pid_t tid) {
    uint32_t root = resize_index(account, FIRST_INDEX_SIZE) ? ledger_file_take(2, FOR_TOTALS) : 0;
    if (!root)
        return false;
    account->root = root;
    account->fold = root + 1;
    describe(root, HEAP_THREAD, (struct heap_site){.account = account->number, .location = tid});
    describe(root + 1, HEAP_FOLD,
             (struct heap_site){
                 .parent = root, .account = account->number, .flags = HEAP_IS_FOLDED, .procedure = FOLDED_PROCEDURE});
    return true;
}

static uint32_t make(struct account *account, enum heap_row_kind kind, struct heap_site site, enum urgency urgency) {
    if (!storage_allows(0, urgency))
        return 0;
    ledger_note_slow_work();
    if ((account->site_count > account->index_mask / 2 && !resize_index(account, 4 * (account->index_mask + 1ul))) ||
        !ledger_take(&ledger_file_lock))
        return 0;
    uint32_t row = account->generation == heap_generation ? ledger_file_take(1, urgency) : 0;
    if (row) {
        describe(row, kind, site);
        enter_in_index(account, row);
        account->site_count++;
    }
    ledger_give(&ledger_file_lock);
    return row;
}

uint32_t sites_add(enum heap_row_kind kind, uint32_t parent, uint32_t procedure, uint64_t location) {
    struct account *account = sites_account();
    struct heap_site site = {
        .parent = parent, .account = account->number, .procedure = procedure, .location = location};
    bool is_folded = kind == HEAP_FRAME && ledger_row(parent)->flags & HEAP_IS_FOLDED;
    uint32_t row =
        is_folded ? 0 : make(account, kind, site, account->is_path_important ? FOR_LARGE_BLOCKS : FOR_HEAP_PATHS);
    if (row)
        return row;
    if (!ledger_header()->folded)
        ledger_header()->folded = true;
    site.parent = account->fold;
    site.flags = HEAP_IS_FOLDED;
    row = sites_find(account, account->fold, procedure, location);
    return row ?: make(account, kind, site, kind == HEAP_FRAME ? FOR_HEAP_LINES : FOR_TOTALS) ?: account->fold;
}

static void publish(void *procedure) {
    agent_lock();
    procedure_publish(procedure);
    agent_unlock();
}

void sites_publish(struct procedure *procedure) {
    ledger_note_slow_work();
    own_stack_run(publish, procedure);
}

static uint32_t site_of_callers(const struct frame *frame) {
    uint32_t site = 0;
    FOR_EACH_RUNTIME (runtime)
        if (!site && runtime->heap_site_of_callers)
            site = runtime->heap_site_of_callers(frame);
    return site;
}

uint32_t heap_site_of_counted_calls(const struct frame *top) {
    const struct frame *first = this_thread->base + 1;
    uint32_t site = 0;
    if (!this_thread->counting)
        return heap_site_root();
    bool has_managed = false;
    for (const struct frame *frame = first; frame <= top; frame++)
        has_managed |= frame->origin == FROM_MANAGED;
    /* The innermost frames may have ended. */
    for (const struct frame *frame = top; !has_managed && !site && frame >= first && top - frame < MOST_ENDED; frame--)
        if ((site = site_of_callers(frame)))
            first = frame;
    site = site ?: heap_site_root();
    for (const struct frame *frame = first; frame <= top; frame++)
        if (frame->origin != FROM_IMPORT || frame < top)
            site = heap_site_child(site, heap_procedure(frame->procedure), 0);
    return site;
}
