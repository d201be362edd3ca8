/* Walking the calling thread's native stack. An address's CFI is reduced to one word, which a cache keeps. */
#include "agent/loader/unwind.h"

#include "agent/core/kernel.h"
#include "agent/core/own_stack.h"
#include "agent/core/per_thread.h"
#include "agent/loader/unwind_tables.h"
#include "arch/gate.h"
#include "runtimes/native/common/cfi.h"

enum { SET_BITS = 12, WAYS = 4, ADDRESS_BITS = 48, LONGEST_PROBE = 64 * PAGE };
enum { DWARF_DEREF = 0x06, DWARF_REGISTER_0 = 0x70 };

enum base { NO_BASE, FROM_SP, FROM_FP, FROM_CFA };

/* Each register of the caller is at an offset from a base. That covers ordinary frames, those that realign the stack,
 * and a signal's. With no base for the CFA there is no rule; with none for the PC the frame is the outermost. */
union step {
    struct {
        int64_t cfa_offset : 28, fp_offset : 16, pc_offset : 12;
        uint64_t cfa_base : 2, fp_base : 2, pc_base : 2, is_cfa_saved : 1, is_signal_frame : 1;
    };
    uint64_t word;
};

/* `check` mixes the key with the step, so an entry that two threads have written at once matches no key. */
static struct cached { uint64_t check, step; } (*cache)[WAYS];
static uint16_t generation;

static const size_t CACHE_SIZE = sizeof *cache << SET_BITS;

/* The pages of its stack that the thread has found readable. */
static PER_THREAD struct span { uintptr_t start, size; } readable;

struct place {
    enum base base;
    int64_t offset;
    bool is_saved; /* The value is in memory there. */
};

static enum base base_of(uint64_t number) {
    return number == DWARF_SP ? FROM_SP : number == DWARF_FP ? FROM_FP : NO_BASE;
}

static struct place place_of(const struct rules *rules, const struct rule *rule) {
    if (rule->kind == IN_REGISTER)
        return (struct place){base_of(rule->source), rule->offset, false};
    if (rule->kind == SAVED_AT_CFA)
        return (struct place){FROM_CFA, rule->offset, true};
    if (rule->kind < SAVED_AT_EXPRESSION)
        return (struct place){0};
    struct cursor cursor = cursor_at(rules->expressions, rule->offset);
    struct cursor program = take_part(&cursor, take_varying(&cursor, false));
    struct place place = {base_of(take(&program, 1) - DWARF_REGISTER_0), 0, rule->kind == SAVED_AT_EXPRESSION};
    place.offset = take_varying(&program, true);
    if (!place.is_saved && has_more(&program))
        program.failed = !(place.is_saved = take(&program, 1) == DWARF_DEREF);
    return program.failed || has_more(&program) ? (struct place){0} : place;
}

static union step reduce(const struct rules *rules) {
    const struct rule *fp_rule = &rules->registers[DWARF_FP], *pc_rule = &rules->registers[DWARF_PC];
    struct place cfa = place_of(rules, &rules->cfa), fp = place_of(rules, fp_rule), pc = place_of(rules, pc_rule);
    union step step = {
        {cfa.offset, fp.offset, pc.offset, cfa.base, fp.base, pc.base, cfa.is_saved, rules->is_signal_frame}};
    bool fits = step.cfa_offset == cfa.offset && step.fp_offset == fp.offset && step.pc_offset == pc.offset;
    bool is_known = (fp.is_saved || fp_rule->kind <= UNDEFINED) && (pc.is_saved || pc_rule->kind == UNDEFINED);
    return fits && is_known ? step : (union step){0};
}

struct question {
    uintptr_t address;
    union step step;
};

static void work_out(void *argument) {
    struct question *question = argument;
    int error = errno;
    const uint32_t *fde = unwind_tables_find(question->address);
    errno = error;
    if (!fde)
        return;
    /* The FDE begins with its length, and the distance from its second field back to its common entry. */
    uint8_t *common = (uint8_t *)&fde[1] - fde[1];
    struct section frames = {common, (uintptr_t)common, (uint64_t)fde[1] + fde[0]};
    struct entry entry;
    struct rules rules;
    if (fde_read(&frames, (uint8_t *)fde - common, &entry) && cfi_rules(&entry, question->address, &rules))
        question->step = reduce(&rules);
}

static __attribute__((noinline)) union step learn(uintptr_t address, uint64_t key) {
    struct question question = {address, {.word = 0}};
    own_stack_run(work_out, &question);
    void *pages = cache ? NULL : lazy_pages(CACHE_SIZE);
    if (pages && !__sync_bool_compare_and_swap(&cache, NULL, pages))
        KERNEL(munmap, pages, CACHE_SIZE);
    if (cache) {
        volatile struct cached *set = cache[key * HASH_FACTOR >> (64 - SET_BITS)];
        for (size_t way = WAYS - 1; way; way--)
            set[way] = set[way - 1];
        *set = (struct cached){key ^ question.step.word * HASH_FACTOR, question.step.word};
    }
    return question.step;
}

HOT union step step_at(uintptr_t address) {
    uint64_t key = address ^ (uint64_t)generation << ADDRESS_BITS;
    if (likely(cache)) {
        const volatile struct cached *set = cache[key * HASH_FACTOR >> (64 - SET_BITS)];
        for (size_t way = 0; way < WAYS; way++) {
            uint64_t word = set[way].step;
            if ((set[way].check ^ word * HASH_FACTOR) == key)
                return (union step){.word = word};
        }
    }
    return learn(address, key);
}

/* The span grows over a short way, and begins anew on another stack. */
static __attribute__((noinline)) bool probe(uintptr_t address) {
    struct span *span = per_thread(readable), known = span ? *span : (struct span){0};
    uintptr_t page = address & -PAGE;
    if (!kernel_can_read_page(page))
        return false;
    if (page - known.start + LONGEST_PROBE < known.size + 2 * LONGEST_PROBE) {
        while (page < known.start && kernel_can_read_page(known.start - PAGE))
            known = (struct span){known.start - PAGE, known.size + PAGE};
        while (page >= known.start + known.size && kernel_can_read_page(known.start + known.size))
            known.size += PAGE;
    }
    if (span)
        *span = page - known.start < known.size ? known : (struct span){page, PAGE};
    return true;
}

/* Hand-written code can have wrong rules. */
HOT bool read_word(uintptr_t address, uintptr_t *word) {
    const struct span *known = per_thread_peek(readable);
    if (address % sizeof *word || (unlikely(address - known->start >= known->size) && !probe(address)))
        return false;
    *word = *(uintptr_t *)address;
    return true;
}

enum unwind_outcome unwind_step(struct unwind_frame *frame) {
    union step step = step_at(frame->address);
    if (!step.cfa_base || !step.pc_base)
        return step.cfa_base ? UNWIND_OUTERMOST : UNWIND_FAILED;
    uintptr_t bases[] = {[FROM_SP] = frame->sp, [FROM_FP] = frame->fp, [FROM_CFA] = 0};
    uintptr_t cfa = bases[step.cfa_base] + step.cfa_offset, fp = frame->fp, pc;
    if (unlikely(step.is_cfa_saved) && !read_word(cfa, &cfa))
        return UNWIND_FAILED;
    bases[FROM_CFA] = cfa;
    if (cfa == frame->sp || !read_word(bases[step.pc_base] + step.pc_offset, &pc) ||
        (step.fp_base && !read_word(bases[step.fp_base] + step.fp_offset, &fp)))
        return UNWIND_FAILED;
    if (pc < PAGE)
        return UNWIND_OUTERMOST;
    *frame = (struct unwind_frame){(uintptr_t)gate_true_address((void *)pc) - !step.is_signal_frame, cfa, fp};
    return UNWOUND;
}

void unwind_forget(void) {
    __atomic_add_fetch(&generation, 1, __ATOMIC_RELAXED);
}

void unwind_unmap(void) {
    if (cache)
        KERNEL(munmap, cache, CACHE_SIZE);
    cache = NULL;
}
