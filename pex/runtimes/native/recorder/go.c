/* Unwinding rules from `.gopclntab`, as Go's runtime/symtab.go lays it out. */
#include "runtimes/native/recorder/go.h"

#include "arch/unwinding.h"

enum { COUNT_AT = 8, CODE_AT = 24, NAMES_AT = 32, VALUES_AT = 56, FUNCTIONS_AT = 64, NAME_AT = 4, FRAME_SIZES_AT = 16 };
enum { IS_OUTERMOST = 1, SWITCHES_STACKS = 2 };
static const uint32_t GO_1_18 = 0xFFFFFFF0, GO_1_20 = 0xFFFFFFF1;

static uint64_t field(const struct go_table *table, uint64_t offset, size_t size) {
    struct cursor cursor = cursor_at(&table->section, offset);
    return take(&cursor, size);
}

struct go_table go_read(const struct image *image) {
    struct go_table table = {.section = image_section(image, ".gopclntab")};
    if (!table.section.size)
        table.section = image_section(image, ".data.rel.ro.gopclntab");
    uint32_t version = field(&table, 0, 4);
    const Elf64_Shdr *text = image_section_header(image, ".text");
    if (text && (version == GO_1_18 || version == GO_1_20)) {
        table.count = field(&table, COUNT_AT, 4);
        table.code = field(&table, CODE_AT, 8) ?: text->sh_addr;
        table.values = field(&table, VALUES_AT, 8);
        table.functions = field(&table, FUNCTIONS_AT, 8);
        table.flags_at = version == GO_1_18 ? 37 : 41;
    }
    return table;
}

/* The list has one more entry than there are functions, for the end of the last. */
static uint64_t start_of(const struct go_table *table, uint64_t function) {
    return table->code + field(table, table->functions + 8 * function, 4);
}

/* Pairs of a change in the value, with its sign in the lowest bit, and the bytes of code for which it holds. */
static int64_t frame_size(struct cursor pairs, uint64_t into_function) {
    int64_t size = -1;
    for (uint64_t reached = 0; reached <= into_function;) {
        uint32_t change = take_varying(&pairs, false);
        if (!change || pairs.failed)
            return -1;
        size += change & 1 ? ~(int64_t)(change >> 1) : change >> 1;
        reached += take_varying(&pairs, false);
    }
    return size;
}

/* These functions leave a goroutine for the scheduler, or begin a thread. What runs below them is no work of their
 * callers. */
static bool never_returns(const struct go_table *table, uint64_t function) {
    static const char *const NAMES[] = {"runtime.mcall", "runtime.morestack", "runtime.clone"};
    uint64_t name = field(table, NAMES_AT, 8) + field(table, function + NAME_AT, 4);
    for (size_t at = 0; at < COUNT_OF(NAMES) && name < table->section.size; at++)
        if (!strcmp((char *)table->section.bytes + name, NAMES[at]))
            return true;
    return false;
}

bool go_rules(const struct go_table *table, uint64_t address, struct rules *rules) {
    uint64_t low = 0, high = table->count;
    if (!high || address < start_of(table, low) || address >= start_of(table, high))
        return false;
    while (high - low > 1)
        *(start_of(table, (low + high) / 2) <= address ? &low : &high) = (low + high) / 2;
    uint64_t function = table->functions + field(table, table->functions + 8 * low + 4, 4);
    uint64_t sizes = field(table, function + FRAME_SIZES_AT, 4), flags = field(table, function + table->flags_at, 1);
    int64_t size =
        sizes ? frame_size(cursor_at(&table->section, table->values + sizes), address - start_of(table, low)) : -1;
    *rules = (struct rules){.function = start_of(table, low)};
    rules_of_go_frame(rules, size);
    if (flags & IS_OUTERMOST || never_returns(table, function))
        rules->registers[DWARF_PC].kind = UNDEFINED;
    rules->switches_stacks = flags & SWITCHES_STACKS;
    return size >= 0;
}
