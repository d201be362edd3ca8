/* The site's table of procedures. A job that has given up its privileges can still write to it, so every cell that is
 * read from it is checked. */
#include "agent/calls/name_table.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "agent/core/storage.h"
#include "agent/core/view.h"

enum {
    LONGEST_CHAIN = 4096,
    /* Names may always have this many bytes, or this share of the storage limit, whatever the threads have taken. */
    ASSURED_SIZE = 128 << 10,
    ASSURED_PERCENT = 30,
};

static struct view view;
static uint64_t file_size; /* 0 while there is no table. */

static struct procedures_header *header(void) {
    return (struct procedures_header *)view.current.base;
}

static bool map_table(long fd, void *unused) {
    (void)unused;
    struct stat file = {0};
    if (KERNEL(fstat, fd, &file) == 0 && (size_t)file.st_size >= sizeof *header() && view_open(&view, fd, 16 * PAGE))
        file_size = file.st_size;
    return file_size;
}

void name_table_open(void) {
    file_size = 0;
    session_with_file("procedures", O_RDWR, map_table, NULL);
}

void name_table_close(void) {
    file_size = 0;
    view_close(&view);
}

void name_table_unmap(void) {
    if (!file_size)
        view_unmap(&view);
}

/* NULL unless the record and so much text lie in the table. */
static struct name_record *record_at(uint64_t offset, size_t text_size) {
    uint64_t end = offset + sizeof(struct name_record) + text_size;
    bool is_in_reach = end <= view.current.size || (end <= storage_address_limit() && view_extend(&view, end));
    return offset >= sizeof *header() && end <= file_size && is_in_reach ? (void *)(view.current.base + offset) : NULL;
}

static uint32_t find(uint32_t cell, const struct procedure *procedure) {
    const struct name_record *record;
    for (int step = 0; step < LONGEST_CHAIN && (record = record_at((uint64_t)cell * CELL_SIZE, 0)); step++) {
        if (record->text_size == procedure->text_size && record->line == procedure->line &&
            record->kind == procedure->kind && record_at((uint64_t)cell * CELL_SIZE, procedure->text_size) &&
            !memcmp(view.current.base + (size_t)cell * CELL_SIZE + sizeof *record, procedure->text,
                    procedure->text_size))
            return cell;
        cell = record->next;
    }
    return 0;
}

static bool has_room(size_t size) {
    uint64_t end = header()->used + size;
    return end <= file_size && (end <= ASSURED_SIZE || end <= control.storage_limit / 100 * ASSURED_PERCENT ||
                                storage_allows(size, FOR_NAMES));
}

/* Two jobs may add the same name at once. The runner adds such procedures up. */
static uint32_t add(uint32_t *bucket, const struct procedure *procedure) {
    size_t size = round_up(sizeof(struct name_record) + procedure->text_size, CELL_SIZE);
    uint64_t offset = has_room(size) ? __atomic_fetch_add(&header()->used, size, __ATOMIC_RELAXED) : 0;
    struct name_record *record = record_at(offset, size - sizeof *record);
    if (!record || offset % CELL_SIZE || !storage_reserve((char *)record, size))
        return 0;
    *record =
        (struct name_record){procedure->text_size, *bucket, procedure->kind, procedure->line, 0, 0, .totals = {0}};
    memcpy(record + 1, procedure->text, procedure->text_size);
    while (!__atomic_compare_exchange_n(bucket, &record->next, offset / CELL_SIZE, false, __ATOMIC_RELEASE,
                                        __ATOMIC_RELAXED))
        continue;
    return offset / CELL_SIZE;
}

uint32_t name_table_intern(const struct procedure *procedure) {
    uint32_t *bucket = file_size ? &header()->buckets[(procedure->hash + procedure->line) % NAME_BUCKETS] : NULL;
    uint32_t cell = bucket ? find(__atomic_load_n(bucket, __ATOMIC_ACQUIRE), procedure) ?: add(bucket, procedure) : 0;
    if (!cell)
        session_report(TROUBLE_TABLE_FULL);
    return cell ?: OTHER_PROCEDURE;
}

void name_table_alias(uint32_t procedure, uint32_t alias, bool is_final) {
    struct name_record *record = file_size ? record_at((uint64_t)procedure * CELL_SIZE, 0) : NULL;
    uint32_t old = record ? record->alias : 0;
    if (record && (is_final || !old))
        __atomic_compare_exchange_n(&record->alias, &old, alias, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
}

uint32_t name_table_kind(uint32_t procedure) {
    size_t offset = (size_t)procedure * CELL_SIZE;
    bool has_record =
        file_size && offset >= sizeof *header() && offset + sizeof(struct name_record) <= view.current.size;
    return has_record ? ((const struct name_record *)(view.current.base + offset))->kind : 0;
}

void name_table_add(uint32_t procedure, const struct procedure_totals *totals) {
    size_t offset = (size_t)procedure * CELL_SIZE;
    if (!file_size || offset + sizeof(struct name_record) > view.current.size)
        return;
    struct name_record *record = (struct name_record *)(view.current.base + offset);
    uint64_t *sum = (uint64_t *)(offset < sizeof *header() ? &header()->other : &record->totals);
    if (!header()->has_totals)
        header()->has_totals = true;
    for (const uint64_t *part = (const uint64_t *)totals; part < (const uint64_t *)(totals + 1); part++, sum++)
        if (*part)
            __atomic_add_fetch(sum, *part, __ATOMIC_RELAXED);
}
