/* The objects that the loader has loaded. */
#include "agent/loader/objects.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>

#include "agent/core/kernel.h"
#include "agent/core/lock.h"
#include "arch/cpu.h"

bool objects_are_out_of_reach;
static unsigned walks;

int objects_walk(int (*visit)(struct dl_phdr_info *object, size_t size, void *argument), void *argument) {
    if (objects_are_out_of_reach)
        return -1;
    agent_lock();
    nesting.object_walks++;
    __atomic_add_fetch(&walks, 1, __ATOMIC_RELAXED);
    agent_unlock();
    int result = dl_iterate_phdr(visit, argument);
    __atomic_sub_fetch(&walks, 1, __ATOMIC_RELEASE);
    nesting.object_walks--;
    return result;
}

/* The wait gives up in the end, as a walk may be waiting for something that the caller holds. */
void objects_lock_between_walks(void) {
    enum { PATIENCE_MS = 1000 };
    agent_lock();
    for (int waited = 0; __atomic_load_n(&walks, __ATOMIC_ACQUIRE) > nesting.object_walks && waited < PATIENCE_MS;
         waited++) {
        agent_unlock();
        kernel_sleep_ms(1);
        agent_lock();
    }
}

/* The lock on the loader's list of objects. It is private to glibc, and is only ever read here. */
static const pthread_mutex_t *list_lock;

/* The lock's offset in the loader's state differs between versions. During a walk it is the last mutex there that we
 * own. */
static int look_for_list_lock(struct dl_phdr_info *object, size_t size, void *unused) {
    (void)size, (void)unused;
    const ElfW(Sym) *state = object_export(object, "_rtld_global");
    int self = state ? KERNEL(gettid) : 0;
    for (size_t at = 0; state && at + sizeof *list_lock <= state->st_size; at += _Alignof(pthread_mutex_t)) {
        const pthread_mutex_t *lock = (void *)(object->dlpi_addr + state->st_value + at);
        if (lock->__data.__owner == self && lock->__data.__kind == PTHREAD_MUTEX_RECURSIVE && lock->__data.__lock)
            list_lock = lock;
    }
    return state != NULL;
}

void list_lock_find(void) {
    objects_walk(look_for_list_lock, NULL);
}

bool list_lock_is_held(void) {
    return list_lock && list_lock->__data.__lock;
}

void objects_forked(void) {
    walks = nesting.object_walks;
    objects_are_out_of_reach = list_lock_is_held();
}

const ElfW(Phdr) * object_segment(const struct dl_phdr_info *object, unsigned type, const void *address) {
    for (const ElfW(Phdr) *segment = object->dlpi_phdr; segment < object->dlpi_phdr + object->dlpi_phnum; segment++)
        if (segment->p_type == type && (uintptr_t)address - object->dlpi_addr - segment->p_vaddr < segment->p_memsz)
            return segment;
    return NULL;
}

static void patch_page(const struct dl_phdr_info *object, void **const slots[], void *const values[], size_t count) {
    const ElfW(Phdr) *loaded = object_segment(object, PT_LOAD, *slots),
                     *sealed = object_segment(object, PT_GNU_RELRO, *slots);
    uintptr_t page = (uintptr_t)*slots & -PAGE;
    /* The loader seals whole pages only: the segment's last part shares its page with ordinary data. */
    bool read_only = sealed && page + PAGE <= object->dlpi_addr + sealed->p_vaddr + sealed->p_memsz;
    if (!loaded || !(loaded->p_flags & PF_W) || (read_only && KERNEL(mprotect, page, PAGE, PROT_READ | PROT_WRITE) < 0))
        return;
    for (size_t i = 0; i < count; i++)
        __atomic_store_n(slots[i], values[i], __ATOMIC_RELEASE);
    if (read_only)
        KERNEL(mprotect, page, PAGE, PROT_READ);
}

void object_patch(const struct dl_phdr_info *object, void **slot, void *value) {
    patch_page(object, &slot, &value, 1);
}

void object_patch_all(const struct dl_phdr_info *object, void **const slots[], void *const values[], size_t count) {
    for (size_t first = 0, end = 1; first < count; end++)
        if (end == count || (uintptr_t)slots[end] / PAGE != (uintptr_t)slots[first] / PAGE) {
            patch_page(object, slots + first, values + first, end - first);
            first = end;
        }
}

/* The entry of the dynamic section that has this tag, or else the one that ends it. NULL if there is no such section.
 */
static ElfW(Dyn) * dynamic_entry(const struct dl_phdr_info *object, int tag) {
    for (const ElfW(Phdr) *segment = object->dlpi_phdr; segment < object->dlpi_phdr + object->dlpi_phnum; segment++)
        if (segment->p_type == PT_DYNAMIC)
            for (ElfW(Dyn) *entry = (void *)(object->dlpi_addr + segment->p_vaddr);; entry++)
                if (entry->d_tag == tag || entry->d_tag == DT_NULL)
                    return entry;
    return NULL;
}

uintptr_t object_dynamic_value(const struct dl_phdr_info *object, int tag) {
    const ElfW(Dyn) *entry = dynamic_entry(object, tag);
    return entry && entry->d_tag == tag ? entry->d_un.d_val : 0;
}

/* The mark is the value of the entry that ends the dynamic section, which ELF says is ignored. */
static int mark_if_same(struct dl_phdr_info *object, size_t size, void *headers) {
    (void)size;
    ElfW(Dyn) *end = object->dlpi_phdr == headers ? dynamic_entry(object, DT_NULL) : NULL;
    if (end)
        object_patch(object, (void **)&end->d_un, headers);
    return end != NULL;
}

void object_mark(const struct dl_phdr_info *object) {
    objects_walk(mark_if_same, (void *)object->dlpi_phdr);
}

bool object_is_marked(const struct dl_phdr_info *object) {
    return object_dynamic_value(object, DT_NULL) == (uintptr_t)object->dlpi_phdr;
}

/* The loader relocates these addresses, unless the dynamic section is read-only. */
static const void *dynamic_table(const struct dl_phdr_info *object, int tag) {
    uintptr_t address = object_dynamic_value(object, tag);
    return (void *)(address && address < object->dlpi_addr ? address + object->dlpi_addr : address);
}

void object_visit_imports(const struct dl_phdr_info *object, import_visitor *visit, bool own_too) {
    static const int TABLES[][2] = {{DT_JMPREL, DT_PLTRELSZ}, {DT_RELA, DT_RELASZ}};
    const ElfW(Sym) *symbols = dynamic_table(object, DT_SYMTAB);
    const char *names = dynamic_table(object, DT_STRTAB);
    for (size_t table = 0; table < COUNT_OF(TABLES); table++) {
        const ElfW(Rela) *entry = dynamic_table(object, TABLES[table][0]);
        for (size_t left = object_dynamic_value(object, TABLES[table][1]) / sizeof *entry; left--; entry++) {
            unsigned type = ELF64_R_TYPE(entry->r_info);
            const ElfW(Sym) *symbol = &symbols[ELF64_R_SYM(entry->r_info)];
            bool is_variable = type == RELOCATE_VARIABLE && entry->r_offset % sizeof(void *) == 0;
            bool is_in_table = type == RELOCATE_PLT_SLOT || type == RELOCATE_GOT_SLOT;
            if ((is_in_table || is_variable) && (own_too || symbol->st_shndx == SHN_UNDEF))
                visit(object, names + symbol->st_name, (void **)(object->dlpi_addr + entry->r_offset), is_variable);
        }
    }
}

/* Before glibc 2.35 there is no way to ask. */
bool object_is_relocated(const struct dl_phdr_info *object) {
    struct found_object found;
    return !object_find || object_find((uintptr_t)object->dlpi_phdr, &found) == 0;
}

const ElfW(Sym) * object_export(const struct dl_phdr_info *object, const char *name) {
    const struct {
        uint32_t bucket_count, first_symbol, bloom_words, bloom_shift;
        uint64_t bloom[];
    } *table = dynamic_table(object, DT_GNU_HASH);
    uint32_t hash = 5381;
    for (const char *letter = name; *letter; letter++)
        hash = hash * 33 + (uint8_t)*letter;
    if (!table || !table->bucket_count)
        return NULL;
    const uint32_t *buckets = (const uint32_t *)(table->bloom + table->bloom_words),
                   *chain = buckets + table->bucket_count;
    enum { NOT_DEFAULT = 0x8000 };
    const ElfW(Sym) *found = NULL;
    for (uint32_t index = buckets[hash % table->bucket_count]; index; index++) {
        uint32_t link = chain[index - table->first_symbol];
        const ElfW(Sym) *symbol =
            (link | 1) == (hash | 1) ? (const ElfW(Sym) *)dynamic_table(object, DT_SYMTAB) + index : NULL;
        if (symbol && symbol->st_shndx &&
            !strcmp(name, (const char *)dynamic_table(object, DT_STRTAB) + symbol->st_name)) {
            const ElfW(Versym) *versions = dynamic_table(object, DT_VERSYM);
            found = symbol;
            if (!versions || !(versions[index] & NOT_DEFAULT))
                break;
        }
        if (link & 1)
            break;
    }
    return found;
}

void *object_function(const struct dl_phdr_info *object, const char *name) {
    const ElfW(Sym) *symbol = object_export(object, name);
    return symbol && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC ? (void *)(object->dlpi_addr + symbol->st_value) : NULL;
}

static int may_export(struct dl_phdr_info *object, size_t size, void *name) {
    (void)size;
    return !dynamic_table(object, DT_GNU_HASH) || object_export(object, name);
}

bool objects_may_export(const char *name) {
    return objects_walk(may_export, (void *)name);
}

void *objects_find_rare(const char *name) {
    return objects_may_export(name) ? dlsym(RTLD_DEFAULT, name) : NULL;
}
