/* Small live blocks, each in the word that stands for its address.
 *
 * Most blocks are small and lie close together. A word for each 16 bytes of their pages takes less memory than a hash
 * table would, and the words of neighbours share a cache line. An address has one owner at a time, so a word needs no
 * lock. A page of words is used only where small blocks are many, and is given back when they have gone. */
#pragma once

#include "agent/core/kernel.h"
#include "agent/heap/live_block.h"

enum { GRAIN_BITS = 4, SHADOW_SIZE_BITS = 9, STRETCH_BITS = 22, DIRECTORY_BITS = 12, SHADOW_ADDRESS_BITS = 47 };
enum { WORDS_IN_PAGE = PAGE / sizeof(uint32_t), STRETCH_PAGES = BIT(STRETCH_BITS - GRAIN_BITS) / WORDS_IN_PAGE };
/* A page is used once this many small blocks have been made in its part of the heap. */
enum { BLOCKS_TO_OPEN = 16 };

struct shadow_page {
    int16_t blocks; /* Negative while the page is being given back. */
    uint8_t demand; /* Up to BLOCKS_TO_OPEN. */
    bool was_emptied;
};

struct stretch {
    struct shadow_page pages[STRETCH_PAGES];
    _Alignas(PAGE) uint32_t words[STRETCH_PAGES * WORDS_IN_PAGE];
};

SHARED struct stretch **shadow_directories[BIT(SHADOW_ADDRESS_BITS - STRETCH_BITS - DIRECTORY_BITS)];

/* NULL if there is none yet. */
HOT struct stretch *stretch_of(uintptr_t address) {
    struct stretch **directory = shadow_directories[address >> (STRETCH_BITS + DIRECTORY_BITS)];
    return likely(directory) ? directory[(address >> STRETCH_BITS) % BIT(DIRECTORY_BITS)] : NULL;
}

HOT bool shadow_covers(uintptr_t address) {
    return !(address & ~(BIT(SHADOW_ADDRESS_BITS) - BIT(GRAIN_BITS)));
}

HOT size_t shadow_index(uintptr_t address) {
    return address % BIT(STRETCH_BITS) >> GRAIN_BITS;
}

HOT int16_t shadow_count(struct shadow_page *page, int change) {
    return is_single_threaded() ? page->blocks += change : __atomic_add_fetch(&page->blocks, change, __ATOMIC_ACQ_REL);
}

HOT struct live_block shadow_block(uintptr_t address, uint32_t word) {
    return (struct live_block){
        .address = address, .site = word >> SHADOW_SIZE_BITS, .size = word % BIT(SHADOW_SIZE_BITS)};
}

HOT void shadow_prefetch(uintptr_t address) {
    struct stretch *stretch = shadow_covers(address) ? stretch_of(address) : NULL;
    if (likely(stretch))
        __builtin_prefetch(&stretch->words[shadow_index(address)], 1);
}

/* Notes a demand for the address's page. Returns its stretch if the page is now in use. */
struct stretch *shadow_ask(uintptr_t address);
void shadow_note_emptied(struct shadow_page *page);

/* False if the block belongs in the hash table. Otherwise `former` is the block that it has displaced, if any. */
HOT bool shadow_put(struct live_block block, struct live_block *former) {
    if (block.size >> SHADOW_SIZE_BITS || block.site >> (32 - SHADOW_SIZE_BITS) || !shadow_covers(block.address))
        return false;
    struct stretch *stretch = stretch_of(block.address);
    size_t index = shadow_index(block.address);
    if (unlikely(!stretch || stretch->pages[index / WORDS_IN_PAGE].demand < BLOCKS_TO_OPEN) &&
        !(stretch = shadow_ask(block.address)))
        return false;
    struct shadow_page *page = &stretch->pages[index / WORDS_IN_PAGE];
    if (unlikely(shadow_count(page, 1) <= 0)) {
        shadow_count(page, -1);
        return false;
    }
    uint32_t word = stretch->words[index];
    stretch->words[index] = (uint32_t)block.site << SHADOW_SIZE_BITS | block.size;
    *former = shadow_block(block.address, word);
    if (unlikely(word))
        shadow_count(page, -1);
    return true;
}

/* The block has no site if it is not here. With `pulls`, it is taken out. */
HOT struct live_block shadow_find(uintptr_t address, bool pulls) {
    struct stretch *stretch = shadow_covers(address) ? stretch_of(address) : NULL;
    size_t index = shadow_index(address);
    struct shadow_page *page = stretch ? &stretch->pages[index / WORDS_IN_PAGE] : NULL;
    uint32_t word = page && page->blocks > 0 ? stretch->words[index] : 0;
    if (word && pulls) {
        stretch->words[index] = 0;
        if (unlikely(!shadow_count(page, -1) && !page->was_emptied))
            shadow_note_emptied(page);
    }
    return shadow_block(address, word);
}

/* Forgets all blocks and gives their memory back. The addresses stay valid, for a thread that has not noticed yet. */
void shadow_clear(void);
/* Gives the addresses back too. No thread may be using them. */
void shadow_unmap(void);
