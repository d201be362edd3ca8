/* Learning which image holds an address, and its file's identity. */
#include "runtimes/native/agent/heap/images.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "agent/core/lock.h"
#include "agent/core/own_stack.h"
#include "agent/heap/cost.h"
#include "agent/heap/resident/waiters.h"
#include "agent/loader/objects.h"

enum { MOST_IMAGES = 2048 };

uint16_t heap_image_cache[IMAGE_CACHE_SIZE];
LARGE struct heap_image heap_images[MOST_IMAGES];
uint32_t heap_images_generation;
static size_t image_count = 1; /* The agent's lock guards it. */

static struct heap_image generated;
static uintptr_t in_no_image[IMAGE_CACHE_SIZE]; /* Addresses, by their hash. */

struct search {
    uintptr_t address;
    struct heap_image image;
    const char *path; /* The loader's. */
};

static int take_if_holder(struct dl_phdr_info *object, size_t size, void *argument) {
    struct search *search = argument;
    (void)size;
    const ElfW(Phdr) *segment = object_segment(object, PT_LOAD, (void *)search->address);
    search->path = object->dlpi_name;
    if (segment)
        search->image =
            (struct heap_image){object->dlpi_addr + segment->p_vaddr, segment->p_memsz, object->dlpi_addr, NULL, 0};
    return segment != NULL;
}

/* Since glibc 2.35 that takes no lock. */
static void find_object(struct search *search) {
    struct found_object found;
    if (!object_find) {
        objects_walk(take_if_holder, search);
    } else if (object_find(search->address, &found) == 0) {
        search->image = (struct heap_image){found.start, found.end - found.start, found.map->l_addr, NULL, 0};
        search->path = found.map->l_name;
    }
}

static struct procedure *procedure_of(const char *path, const char *identity) {
    const char *name = basename(path);
    return procedure_named(NATIVE_PROCEDURE, &(struct procedure_names){name, name, "", identity, path}, 0, false);
}

/* Takes a line of /proc/self/maps, whose path holds even if the loader's is relative. A file that has been replaced
 * gets no identity. */
static bool name_if_holder(char *line, void *argument) {
    struct search *search = argument;
    char *end, identity[64] = "";
    if (strtoul(line, &end, 16) > search->address || strtoul(end + 1, NULL, 16) <= search->address)
        return false;
    char *path = strchr(line, '/'), *gone = path ? strstr(path, " (deleted)") : NULL;
    struct stat file;
    if (gone)
        *gone = 0;
    else if (path && kernel_stat(path, &file) == 0)
        snprintf(identity, sizeof identity, "%lu %ld %ld", file.st_ino, file.st_size,
                 file.st_mtim.tv_sec * 1000000000 + file.st_mtim.tv_nsec);
    search->image.procedure = path ? procedure_of(path, identity) : NULL;
    return true;
}

static void name_image(struct search *search) {
    char buffer[PATH_MAX + 256];
    kernel_read_lines("/proc/self/maps", buffer, sizeof buffer, name_if_holder, search);
    if (!search->image.procedure)
        search->image.procedure = procedure_of(*search->path ? search->path : program_invocation_name, "");
}

static const struct heap_image *known_image_at(uintptr_t address) {
    for (size_t number = __atomic_load_n(&image_count, __ATOMIC_ACQUIRE); --number;)
        if (address - heap_images[number].start < heap_images[number].size) {
            heap_image_cache[(address >> IMAGE_CACHE_SHIFT) % IMAGE_CACHE_SIZE] = number;
            return &heap_images[number];
        }
    return NULL;
}

static void learn(void *argument) {
    struct search *search = argument;
    int error = errno;
    find_object(search);
    agent_lock();
    generated.procedure = procedure_of("", "");
    if (search->image.size && image_count < MOST_IMAGES && !known_image_at(search->address)) {
        name_image(search);
        struct heap_image *image = &heap_images[image_count];
        *image = (struct heap_image){search->image.start, 0, search->image.bias, search->image.procedure,
                                     package_at((void *)search->address)};
        __atomic_store_n(&image->size, search->image.size, __ATOMIC_RELEASE);
        __atomic_store_n(&image_count, image_count + 1, __ATOMIC_RELEASE);
    }
    agent_unlock();
    errno = error;
}

const struct heap_image *heap_image_find(uintptr_t address) {
    const struct heap_image *image = known_image_at(address);
    uintptr_t *missing = &in_no_image[address * HASH_FACTOR >> 32 & (IMAGE_CACHE_SIZE - 1)];
    if (image || *missing == address)
        return image ?: &generated;
    ledger_note_slow_work();
    own_stack_run(learn, &(struct search){.address = address});
    if (!(image = known_image_at(address)))
        *missing = address;
    return image ?: &generated;
}

void heap_images_forget(void) {
    agent_lock();
    heap_images_generation++;
    while (image_count > 1)
        heap_images[--image_count].size = 0;
    for (size_t at = 0; generated.procedure && at < IMAGE_CACHE_SIZE; at++)
        in_no_image[at] = 0;
    agent_unlock();
}
