/* Reading an FDE: the entry of `.eh_frame` that describes one function's frame. */
#pragma once

#include "runtimes/native/common/cursor.h"

/* How a pointer is encoded. */
enum { FORM_BITS = 0x0F, BASE_BITS = 0x70, FROM_HERE = 0x10, FROM_HEADER = 0x30, SIGNED_4 = 0x0B, UNSIGNED_4 = 0x03 };

struct entry {
    uint64_t address, size;
    uint64_t code_factor;
    int64_t data_factor;
    bool is_signal_frame;
    struct cursor common_program, own_program;
};

uint64_t take_pointer(struct cursor *cursor, uint8_t encoding);
/* The contents of the FDE or the common entry at this offset. */
struct cursor fde_record_at(const struct section *frames, uint64_t offset);
/* False for a common entry too. */
bool fde_read(const struct section *frames, uint64_t offset, struct entry *entry);
