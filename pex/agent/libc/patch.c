/* Changing a pointer in a loaded object's data. */
#include "libc/patch.h"

#include <sys/mman.h>

#include "core/kernel.h"

static const ElfW(Phdr) * segment_of(const struct dl_phdr_info *object, unsigned type, const void *address) {
    for (const ElfW(Phdr) *segment = object->dlpi_phdr; segment < object->dlpi_phdr + object->dlpi_phnum; segment++)
        if (segment->p_type == type && (uintptr_t)address - object->dlpi_addr - segment->p_vaddr < segment->p_memsz)
            return segment;
    return NULL;
}

bool object_holds(const struct dl_phdr_info *object, const void *address) {
    return segment_of(object, PT_LOAD, address);
}

void patch_pointer(const struct dl_phdr_info *object, void **slot, void *value) {
    const ElfW(Phdr) *loaded = segment_of(object, PT_LOAD, slot), *sealed = segment_of(object, PT_GNU_RELRO, slot);
    uintptr_t page = (uintptr_t)slot & -PAGE;
    /* The loader seals whole pages only: the segment's last part shares its page with ordinary data. */
    bool read_only = sealed && page + PAGE <= object->dlpi_addr + sealed->p_vaddr + sealed->p_memsz;
    if (!loaded || !(loaded->p_flags & PF_W) || (read_only && KERNEL(mprotect, page, PAGE, PROT_READ | PROT_WRITE) < 0))
        return;
    __atomic_store_n(slot, value, __ATOMIC_RELEASE);
    if (read_only)
        KERNEL(mprotect, page, PAGE, PROT_READ);
}
