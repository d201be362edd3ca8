/* An image's unwinding rules, from `.eh_frame` or from Go's own table. */
#include "runtimes/native/recorder/frame_table.h"

#include "runtimes/native/recorder/eh_frame.h"
#include "runtimes/native/recorder/go.h"

struct frame_table {
    struct entries entries;
    struct go_table go;
    struct map rules; /* By address. */
};

static bool work_out(const struct frame_table *table, uint64_t address, struct rules *rules) {
    struct entry entry;
    return entries_find(&table->entries, address, &entry) ? cfi_rules(&entry, address, rules)
                                                          : go_rules(&table->go, address, rules);
}

const struct rules *rules_at(struct image *image, uint64_t address) {
    if (!image->frames) {
        image->frames = allocate(sizeof *image->frames);
        image->frames->entries = entries_read(image);
        image->frames->go = go_read(image);
    }
    struct rules **rules = (struct rules **)map_at(&image->frames->rules, address + 1);
    if (!*rules && !work_out(image->frames, address, *rules = allocate(sizeof **rules)))
        (*rules)->cfa.kind = UNCHANGED;
    return (*rules)->cfa.kind == UNCHANGED ? NULL : *rules;
}

void rules_forget(struct frame_table *table) {
    if (table) {
        map_clear(&table->rules, free);
        free(table->entries.frames.bytes);
        free(table->entries.index);
        free(table->go.section.bytes);
        free(table);
    }
}
