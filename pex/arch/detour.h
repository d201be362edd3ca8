/* Making room for a jump near the start of a function of the C library, while other threads may be running it.
 *
 * Only one instruction is replaced, so no thread can be caught in the middle of what changes. */
#pragma once

#include "arch/code.h"

/* A prologue has to lie in executable memory, within JUMP_REACH of the function. */
struct prologue {
    uint8_t bypass[48];  /* Code that runs the function without taking the jump. */
    uint8_t way_out[24]; /* Where the jump leads. It undoes what the function has done so far, and goes on. */
    uint8_t *entry;
    uint8_t *point;   /* The instruction that is replaced. */
    uint8_t *padding; /* If the instruction is too short for a far jump: unused bytes nearby, which take that. */
    uint8_t original[JUMP_SIZE], jump[JUMP_SIZE];
    uint8_t filler[JUMP_SIZE]; /* What the padding held. */
};

/* The jump leads to `stub`, which leads to `marker` and on to `gate`. That chooses between `replacement` and the
 * bypass. */
struct detour {
    void *replacement;
    uintptr_t library_start, library_size;
    struct prologue prologue;
    int *(*errno_location)(void); /* The library's own __errno_location. */
    void *gate;
    void *marker;       /* One of the markers, or else the same as `gate`. */
    uint32_t busy_bits; /* For `marker_of_lock`. */
    uint32_t wait_rule; /* For both markers. */
    uint8_t stub[16];
};

/* The gates. They send to the replacement: every call; those whose return address is outside the library; those and any
 * that the library makes through a pointer; and every call by way of `detour_call_for_other_namespace`. */
SHARED void gate_of_all_calls(void), gate_of_outer_calls(void), gate_of_outer_io(void), gate_of_other_namespace(void);
/* A gate that sends every call to the bypass. */
SHARED void gate_of_no_calls(void);
/* The markers call `waits_note_call`: always, or if the word that the first argument points to has a busy bit. */
SHARED void marker_of_call(void), marker_of_lock(void);

void detour_write_stub(struct detour *detour);

/* Plans for `target`, which must be in reach too, to be entered as the function would have been. False if the prologue
 * is of no known kind. It writes to padding in the function's library. */
bool prologue_plan(struct prologue *prologue, uint8_t *entry, const void *target);
/* Writes to the padding again, as a library that was closed and opened anew needs. */
void prologue_claim_padding(const struct prologue *prologue);
/* Puts the filler back, if the patch point has been restored. No thread may be on the padding. The code has to be
 * writable. */
void prologue_free_padding(const struct prologue *prologue);
/* Puts the jump in or takes it out, unless somebody else has changed the patch point. The code has to be writable. */
void prologue_patch(const struct prologue *prologue, bool is_wanted);
