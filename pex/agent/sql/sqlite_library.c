/* Finding the functions of the job's SQLite library. */
#include "agent/sql/sqlite_library.h"

#include "agent/loader/objects.h"

struct sqlite_library sqlite;

static int load_functions(struct dl_phdr_info *object, size_t size, void *step) {
    const ElfW(Phdr) *code = object_segment(object, PT_LOAD, step);
    if (!code)
        return 0;
    bool is_complete = true;
    (void)size;
#define LOAD(result, name, parameters) is_complete &= (sqlite.name = object_function(object, "sqlite3_" #name)) != NULL;
    SQLITE_FUNCTIONS(LOAD)
    sqlite.is_complete = is_complete;
    sqlite.code = object->dlpi_addr + code->p_vaddr;
    sqlite.code_size = code->p_memsz;
    __atomic_store_n(&sqlite.step, step, __ATOMIC_RELEASE);
    return 1;
}

bool sqlite_load(const void *step) {
    bool is_known = __atomic_load_n(&sqlite.step, __ATOMIC_ACQUIRE) == step;
    return (likely(is_known) || objects_walk(load_functions, (void *)step) > 0) && sqlite.is_complete;
}
