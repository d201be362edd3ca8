/* Reading an FDE. The Linux Standard Base has the format. */
#include "runtimes/native/common/fde.h"

uint64_t take_pointer(struct cursor *cursor, uint8_t encoding) {
    static const uint8_t SIZES[8] = {8, 0, 2, 4, 8};
    uint64_t base = (encoding & BASE_BITS) == FROM_HERE ? cursor->section->address + cursor->at : 0;
    size_t size = SIZES[encoding & 7];
    bool is_signed = encoding & 8;
    return base + (!size       ? take_varying(cursor, is_signed)
                   : is_signed ? (uint64_t)take_signed(cursor, size)
                               : take(cursor, size));
}

/* Returns how the entries that share it write addresses. */
static uint8_t read_common(struct cursor *cursor, struct entry *entry, bool *has_extras) {
    char letters[8] = "";
    uint8_t encoding = 0;
    take(cursor, 5); /* The CIE's id and version. */
    for (size_t at = 0; at < sizeof letters - 1 && (letters[at] = take(cursor, 1));)
        at++;
    entry->code_factor = take_varying(cursor, false);
    entry->data_factor = take_varying(cursor, true);
    take(cursor, 1); /* The return address's column, which is always the same here. */
    if ((*has_extras = *letters == 'z')) {
        struct cursor extras = take_part(cursor, take_varying(cursor, false));
        for (const char *letter = letters + 1; *letter; letter++) {
            uint8_t form = *letter == 'S' ? 0 : take(&extras, 1);
            if (*letter == 'P')
                take_pointer(&extras, form);
            encoding = *letter == 'R' ? form : encoding;
            entry->is_signal_frame |= *letter == 'S';
        }
    }
    return encoding;
}

struct cursor fde_record_at(const struct section *frames, uint64_t offset) {
    struct cursor cursor = cursor_at(frames, offset);
    return take_part(&cursor, take(&cursor, 4));
}

bool fde_read(const struct section *frames, uint64_t offset, struct entry *entry) {
    *entry = (struct entry){.own_program = fde_record_at(frames, offset)};
    struct cursor *own = &entry->own_program;
    uint64_t back = take(own, 4);
    if (!back)
        return false;
    bool has_extras;
    entry->common_program = fde_record_at(frames, offset + 4 - back);
    uint8_t encoding = read_common(&entry->common_program, entry, &has_extras);
    entry->address = take_pointer(own, encoding);
    entry->size = take_pointer(own, encoding & FORM_BITS);
    if (has_extras)
        take_part(own, take_varying(own, false));
    return !own->failed && !entry->common_program.failed;
}
