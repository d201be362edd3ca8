/* Finding the functions of the job's SQLite library. */
#include "agent/sql/sqlite_library.h"

#include <string.h>

#include "agent/core/lock.h"
#include "agent/loader/objects.h"
#include "agent/loader/symbol_tables.h"

struct sqlite_library sqlite;

static void take_function(const struct dl_phdr_info *object, const ElfW(Sym) * symbol, const char *text, void *unused) {
    (void)unused;
#define TAKE(result, name, parameters)                                                                                 \
    if (symbol->st_shndx && !strcmp(text, "sqlite3_" #name))                                                           \
        sqlite.name = (void *)(object->dlpi_addr + symbol->st_value);
    SQLITE_FUNCTIONS(TAKE)
}

static int load_functions(struct dl_phdr_info *object, size_t size, void *step) {
    const ElfW(Phdr) *code = object_segment(object, PT_LOAD, step);
    if (!code)
        return 0;
    (void)size;
    agent_lock();
    if (sqlite.step == step) {
        agent_unlock();
        return 1;
    }
#define IS_FOUND(result, name, parameters) &&sqlite.name
#define LOAD(result, name, parameters) sqlite.name = object_function(object, "sqlite3_" #name);
    SQLITE_FUNCTIONS(LOAD)
    if (!(true SQLITE_FUNCTIONS(IS_FOUND)))
        object_visit_symbols(object, take_function, NULL);
    sqlite.is_complete = true SQLITE_FUNCTIONS(IS_FOUND);
    sqlite.code = object->dlpi_addr + code->p_vaddr;
    sqlite.code_size = code->p_memsz;
    __atomic_store_n(&sqlite.step, step, __ATOMIC_RELEASE);
    agent_unlock();
    return 1;
}

bool sqlite_load(const void *step) {
    return likely(__atomic_load_n(&sqlite.step, __ATOMIC_ACQUIRE) == step) ||
           objects_walk(load_functions, (void *)step) > 0;
}
