/* Finding CPython's code. */
#include "runtimes/python/agent/events/interpreter.h"

#include "agent/loader/objects.h"

struct interpreter_code interpreter_code;

static int look_in(struct dl_phdr_info *object, size_t size, void *unused) {
    (void)size, (void)unused;
    const ElfW(Sym) *symbol = object_is_relocated(object) ? object_export(object, "PyThread_acquire_lock") : NULL;
    const ElfW(Phdr) *code =
        symbol ? object_segment(object, PT_LOAD, (void *)(object->dlpi_addr + symbol->st_value)) : NULL;
    if (!code)
        return 0;
    /* An optimiser may have moved the busiest code to a segment of its own. */
    uintptr_t end = 0;
    for (const ElfW(Phdr) *segment = object->dlpi_phdr; segment < object->dlpi_phdr + object->dlpi_phnum; segment++)
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X) {
            code = segment->p_vaddr < code->p_vaddr ? segment : code;
            end = segment->p_vaddr + segment->p_memsz;
        }
    interpreter_code = (struct interpreter_code){object->dlpi_addr + code->p_vaddr, end - code->p_vaddr,
                                                 object_export(object, "PyMutex_Lock")};
    return 1;
}

void interpreter_find(void) {
    if (!interpreter_code.size)
        objects_walk(look_in, NULL);
}
