/* Finding the allocators that an object defines, by its symbols. */
#include "runtimes/native/agent/heap/allocators/search.h"

#include <string.h>

#include "agent/loader/objects.h"
#include "agent/loader/symbol_tables.h"

static bool is_earlier(struct allocator_name one, struct allocator_name other) {
    return one.family != other.family ? one.family < other.family : one.function < other.function;
}

static void add(struct definitions *found, const struct dl_phdr_info *object, const ElfW(Sym) * symbol,
                const char *text) {
    if (ELF64_ST_TYPE(symbol->st_info) != STT_FUNC || !symbol->st_shndx)
        return;
    struct definition new = {allocator_name_of(text), (void *)(object->dlpi_addr + symbol->st_value), symbol->st_size};
    const ElfW(Phdr) *segment = new.name.function ? object_segment(object, PT_LOAD, new.address) : NULL;
    if (!segment || !(segment->p_flags & PF_X) || symbol->st_value + new.size > segment->p_vaddr + segment->p_memsz)
        return;
    for (size_t at = 0; at < found->count; at++)
        if (found->all[at].name.function == new.name.function && found->all[at].address == new.address)
            return;
    if (found->count < MOST_DEFINITIONS)
        found->all[found->count++] = new;
}

static const ElfW(Sym) *
    add_export(struct definitions *found, const struct dl_phdr_info *object, const char *prefix, const char *name) {
    char text[96];
    strcpy(stpcpy(text, prefix), name);
    const ElfW(Sym) *symbol = object_export(object, text);
    if (symbol)
        add(found, object, symbol, text);
    return symbol;
}

static void add_exports(struct definitions *found, const struct dl_phdr_info *object) {
    for (const struct allocator_family *family = ALLOCATOR_FAMILIES; family->prefix; family++)
        if (add_export(found, object, family->prefix, "realloc") || add_export(found, object, family->prefix, "free") ||
            add_export(found, object, family->prefix, "sdallocx"))
            for (const struct allocator_function *function = ALLOCATOR_FUNCTIONS; function->name; function++)
                if (function->interfaces & family->interfaces)
                    add_export(found, object, family->prefix, function->name);
}

static void add_symbol(const struct dl_phdr_info *object, const ElfW(Sym) * symbol, const char *name, void *found) {
    add(found, object, symbol, name);
}

/* Other code has such names too. An allocator has one that allocates and one that frees, with prefixes that begin
 * alike. */
static bool is_allocator(const struct definitions *found, const struct allocator_family *family) {
    bool allocates = false, frees = false;
    for (const struct definition *each = found->all; each < found->all + found->count; each++)
        if (!strncmp(each->name.family->prefix, family->prefix, strlen("mi_"))) {
            allocates |= each->name.function->action == ALLOCATES;
            frees |= each->name.function->action == FREES;
        }
    return allocates && frees;
}

static bool is_alias(const struct definitions *found, const struct definition *definition) {
    for (const struct definition *each = found->all; each < found->all + found->count; each++)
        if (each->address == definition->address && is_earlier(each->name, definition->name))
            return true;
    return false;
}

void allocators_search(const struct dl_phdr_info *object, struct definitions *found) {
    found->count = 0;
    add_exports(found, object);
    object_visit_symbols(object, add_symbol, found);
    bool is_kept[MOST_DEFINITIONS];
    size_t kept = 0;
    for (size_t at = 0; at < found->count; at++)
        is_kept[at] = is_allocator(found, found->all[at].name.family) && !is_alias(found, &found->all[at]);
    for (size_t at = 0; at < found->count; at++)
        if (is_kept[at])
            found->all[kept++] = found->all[at];
    found->count = kept;
}
