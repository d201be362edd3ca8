/* The executables and libraries that heap sites lie in. Each is published as a procedure that has no name. */
#pragma once

#include "agent/calls/procedure.h"

struct heap_image {
    uintptr_t start, size;
    uintptr_t bias; /* What the loader has added to the file's addresses. */
    struct procedure *procedure;
    uint32_t package; /* As from `package_at`. */
};

enum { IMAGE_CACHE_SIZE = 256, IMAGE_CACHE_SHIFT = 14 };

/* Numbers of `heap_images`, by a hash of an address. The first image is empty. */
SHARED uint16_t heap_image_cache[IMAGE_CACHE_SIZE];
SHARED struct heap_image heap_images[];
/* Changes when they are forgotten. */
SHARED uint32_t heap_images_generation;

const struct heap_image *heap_image_find(uintptr_t address);

/* Never NULL. Generated code has an image of size 0, whose path is empty. */
HOT const struct heap_image *heap_image_at(uintptr_t address) {
    const struct heap_image *image = &heap_images[heap_image_cache[(address >> IMAGE_CACHE_SHIFT) % IMAGE_CACHE_SIZE]];
    return likely(address - image->start < image->size) ? image : heap_image_find(address);
}

/* An object has been unloaded, or the procedures have been unmapped. */
void heap_images_forget(void);
