/* The usual native call and return, which read no clock, in assembly that saves few registers.
 *
 * Each does what runtimes/native/agent/hook.c would, or changes nothing and leaves the event to that. It takes an
 * ordinary function or import, whose path or tally exists and whose gaps are not timed, from a return address that has
 * its stub. */
#include <stddef.h>

#include "arch/x86_64/agent/gate_macros.h"
#include "runtimes/native/agent/hook.h"
#include "runtimes/native/agent/returns.h"

_Static_assert(HOOK_FUNCTION == 0 && HOOK_IMPORT == 2, "The two are told from all other kinds by one test.");
_Static_assert(offsetof(struct hook, cost_kind) == offsetof(struct hook, kind) + 1 &&
                   offsetof(struct frame, cost_kind) == offsetof(struct frame, state) + 1,
               "A frame's last four bytes are made from these two of the hook's.");
_Static_assert(offsetof(struct node, procedure) == offsetof(struct node, parent) + 4, "The two are compared at once.");
_Static_assert(offsetof(struct thread, has_deferred) == offsetof(struct thread, interrupting_count) + 2,
               "The two are tested at once.");
_Static_assert(FRAME_WATCHED == 0x80, "It is the sign of a frame's state.");
_Static_assert(CELL_SIZE == 1 << 5 && STUB_SIZE == 1 << 4, "Both are multiplied by shifting.");

#define DEFINE(name, value) __asm__ volatile(".set .L" #name ", %c0" : : "i"(value))
#define FIELD(type, name, member) DEFINE(type##_##name, offsetof(struct type, member))

/* This is never called. Only inside a function can assembly be given C's constants. */
static __attribute__((used)) void define_constants(void) {
    FIELD(thread, epoch, epoch);
    FIELD(thread, hash_mask, hash_mask);
    FIELD(thread, top, top);
    FIELD(thread, limit, limit);
    FIELD(thread, record, record);
    FIELD(thread, buckets, buckets);
    FIELD(thread, tick, gaps.tick);
    FIELD(thread, packed, gaps.packed);
    FIELD(thread, on_entering, gaps.on_entering);
    FIELD(thread, on_leaving, gaps.on_leaving);
    FIELD(thread, began, gaps.began);
    FIELD(thread, blank_began, gaps.blank_began);
    FIELD(thread, ended, gaps.ended);
    FIELD(thread, sample_cost, gaps.sample_cost);
    FIELD(thread, busy, busy);
    FIELD(thread, hook_slot, hook_slot);
    FIELD(thread, interrupting_count, interrupting_count);
    FIELD(thread_record, current, current);
    FIELD(thread_record, elapsed, totals.elapsed);
    FIELD(thread_record, anchor, anchor);
    FIELD(thread_record, changes, changes);
    FIELD(thread_record, tallied_calls, tallied_calls);
    FIELD(tally, anchor, anchor);
    FIELD(tally, active, active);
    FIELD(tally, outermost, outermost);
    FIELD(tally, changes, changes);
    FIELD(tally, calls_made, calls_made);
    FIELD(tally, on_entry, on_entry.elapsed);
    FIELD(tally, cumulative, cumulative.elapsed);
    FIELD(frame, node, node);
    FIELD(frame, mark, mark);
    FIELD(frame, procedure, procedure);
    FIELD(frame, cell, cell);
    FIELD(frame, state, state);
    FIELD(frame, cost_kind, cost_kind);
    FIELD(node, parent, parent);
    FIELD(node, calls, calls);
    FIELD(node, elapsed, elapsed);
    FIELD(node, mean_gap, mean_gap);
    FIELD(node, readings_due, readings_due);
    FIELD(hook, body, body);
    FIELD(hook, procedure, procedure);
    FIELD(hook, kind, kind);
    FIELD(procedure, id, quick_id);
    DEFINE(control_epoch, offsetof(typeof(control), epoch));
    DEFINE(frame_size, sizeof(struct frame));
    DEFINE(hash_factor_low, (int32_t)HASH_FACTOR);
    DEFINE(hash_factor_high, (int32_t)(HASH_FACTOR >> 32));
    DEFINE(stubs_size, STUB_COUNT * STUB_SIZE);
    DEFINE(tallied, FRAME_TALLIED);
    DEFINE(watched, FRAME_WATCHED);
    DEFINE(from_native, FROM_NATIVE);
    DEFINE(tail_call, COST_OF_TAIL_CALL);
    DEFINE(gap_sampled, GAP_SAMPLED);
    DEFINE(gap_timed, GAP_TIMED);
    DEFINE(from_gate, FROM_GATE);
    DEFINE(packed_mask, PACKED_MASK);
    DEFINE(page, PAGE);
}

__asm__(".macro quick_load_thread\n"
        "    mov this_thread@gottpoff(%rip), %rdi\n"
        "    mov %fs:(%rdi), %rdi\n"
        ".endm\n"
        /* Leaves the thread in rdi, held, and the slot in rax. A thread that does not count has no tick.
         *
         * The test of the tick is made to wait for the program's value in rcx. At a sample's end its branch is
         * mispredicted, and the work that is still under way in the program would otherwise hide behind that. */
        ".macro quick_hold slot, timed, not_held, held\n"
        "    and $0, %ecx\n"
        "    quick_load_thread\n"
        "    mov kernel_tick(%rip), %rax\n"
        "    or (%rax), %ecx\n"
        "    cmp %ecx, .Lthread_tick(%rdi)\n"
        "    jne \\timed\n"
        "    cmpb $0, .Lthread_busy(%rdi)\n"
        "    jne \\not_held\n"
        "    lea \\slot(%rsp), %rax\n"
        "    mov %rax, .Lthread_hook_slot(%rdi)\n"
        "    movb $1, .Lthread_busy(%rdi)\n"
        "    mov control_pages + .Lcontrol_epoch(%rip), %ecx\n"
        "    and fork_guard(%rip), %ecx\n"
        "    cmp %ecx, .Lthread_epoch(%rdi)\n"
        "    jne \\held\n"
        ".endm\n"
        ".macro quick_read_clock field\n"
        "    lfence\n"
        "    rdtsc\n"
        "    mov %eax, \\field(%rdi)\n"
        "    mov %edx, \\field + 4(%rdi)\n"
        ".endm\n"
        ".macro quick_end_sample next\n"
        "    cmpl $.Lgap_sampled, .Lthread_tick(%rdi)\n"
        "    jne \\next\n"
        "    quick_read_clock .Lthread_ended\n"
        "    jmp \\next\n"
        ".endm\n"
        /* For the tally in rdx. Leaves `gaps_elapsed` in rcx. */
        ".macro quick_elapsed_if_unchanged record, changed\n"
        "    mov .Lthread_record_changes(\\record), %rcx\n"
        "    cmp %rcx, .Ltally_changes(%rdx)\n"
        "    jne \\changed\n"
        "    mov .Lthread_packed(%rdi), %ecx\n"
        "    and $.Lpacked_mask, %ecx\n"
        "    add .Lthread_record_elapsed(\\record), %rcx\n"
        ".endm\n"
        ".macro quick_release name\n"
        "    movb $0, .Lthread_busy(%rdi)\n"
        "    movq $0, .Lthread_hook_slot(%rdi)\n"
        "    cmpl $0, .Lthread_interrupting_count(%rdi)\n"
        "    jne .Linterrupted_\\name\n"
        ".Lreleased_\\name:\n"
        ".endm\n"
        ".macro quick_release_interrupted name\n"
        ".Linterrupted_\\name:\n"
        "    call quick_end_interruptions\n"
        "    jmp .Lreleased_\\name\n"
        ".endm\n"
        /* The new top frame is in rsi, its node in rdx, its cell in eax, and the packed gap in rcx. */
        ".macro quick_begin_gap name\n"
        "    mov %rsi, .Lthread_top(%rdi)\n"
        "    mov .Lthread_record(%rdi), %rsi\n"
        "    mov %eax, .Lthread_record_current(%rsi)\n"
        "    movzwl .Lnode_mean_gap(%rdx), %eax\n"
        "    add %rax, .Lnode_elapsed(%rdx)\n"
        "    add %rcx, %rax\n"
        "    add %rax, .Lthread_packed(%rdi)\n"
        "    jc .Lsample_\\name\n"
        ".Lsampled_\\name:\n"
        "    quick_release \\name\n"
        ".endm\n"
        ".macro quick_begin_rare_gap name\n"
        "    quick_release_interrupted \\name\n"
        "    quick_release_interrupted \\name\\()_fully\n"
        ".Lsample_\\name:\n"
        "    cmpl $.Lgap_timed, .Lthread_tick(%rdi)\n" /* A signal handler's hooks may have come before the hold. */
        "    je .Lsampled_\\name\n"
        "    movl $.Lgap_sampled, .Lthread_tick(%rdi)\n"
        "    quick_begin_sample\n"
        "    jmp .Lsampled_\\name\n"
        ".endm\n"
        ".macro quick_begin_sample\n"
        "    movl $.Lfrom_gate, .Lthread_sample_cost(%rdi)\n"
        "    quick_read_clock .Lthread_blank_began\n"
        "    lfence\n"
        "    call quick_blank\n"
        "    quick_read_clock .Lthread_began\n"
        "    lfence\n"
        ".endm\n"

        ".section .rodata\n"
        ".p2align 3\n"
        ".Lhash_factor: .long .Lhash_factor_low, .Lhash_factor_high\n"
        ".text\n"
        /* After a hook in C: if that has begun a sample, begins it again from here. */
        "gate_function gate_begin_sample\n"
        "    quick_load_thread\n"
        "    cmpl $.Lgap_sampled, .Lthread_tick(%rdi)\n"
        "    jne 1f\n"
        "    cmpl $.Lfrom_gate, .Lthread_sample_cost(%rdi)\n"
        "    je 1f\n"
        "    quick_begin_sample\n"
        "1:  ret\n"
        "    .cfi_endproc\n"

        /* Like the way out of one hook and into the next, with no work between. */
        "gate_function quick_blank\n"
        "    gate_save_flags\n"
        "    gate_push rcx, rdx, rsi, rdi, r8, r9\n"
        "    quick_load_thread\n"
        "    gate_pop r9, r8, rdi, rsi, rdx, rcx\n"
        "    gate_restore_flags\n"
        "    ret\n"
        "    .cfi_endproc\n"

        "gate_function quick_end_interruptions\n"
        "    gate_push rdi, r8, r9, r10, r11\n"
        "    call native_end_interruptions\n"
        "    gate_pop r11, r10, r9, r8, rdi\n"
        "    ret\n"
        "    .cfi_endproc\n"

        /* The hook is at 72(%rsp) and the return address at 80(%rsp). r9 takes the stub, or 0 for a tail call. */
        "gate_function gate_enter\n"
        "    .cfi_def_cfa_offset 24\n"
        "    gate_save_flags\n"
        "    gate_push rcx, rdx, rsi, rdi, r8, r9\n"
        "    mov %edi, %ecx\n"
        "    or %esi, %ecx\n"
        "    quick_hold 80, .Lenter_timed, .Lenter_fully, .Lenter_release\n"
        "    mov .Lthread_top(%rdi), %rsi\n"
        "    cmp .Lthread_limit(%rdi), %rsi\n"
        "    je .Lenter_release\n"
        "    mov 72(%rsp), %rdx\n"
        "    movzwl .Lhook_kind(%rdx), %r8d\n"
        "    test $0xFD, %r8b\n"
        "    jnz .Lenter_release\n"
        "    mov .Lhook_procedure(%rdx), %rdx\n"
        "    test %rdx, %rdx\n"
        "    jz .Lenter_release\n"
        "    bswap %r8d\n"
        "    shr $8, %r8d\n"
        "    add $.Lfrom_native << 16, %r8d\n"
        "    mov %r8d, .Lframe_size + .Lframe_state(%rsi)\n"
        "    mov %rax, .Lframe_size + .Lframe_mark(%rsi)\n"
        "    mov %rdx, .Lframe_size + .Lframe_procedure(%rsi)\n"
        "    cmp %rax, .Lframe_mark(%rsi)\n"
        "    jbe .Ltail\n"
        /* As `returns_find`. */
        "    mov (%rax), %r8\n"
        "    mov return_table(%rip), %rcx\n"
        "    mov .Lhash_factor(%rip), %rax\n"
        "    imul %r8, %rax\n"
        "    shr %cl, %rax\n"
        "    and $-.Lpage, %rcx\n"
        "    lea (%rcx, %rax, 4), %rcx\n"
        "    lea gate_returns(%rip), %rax\n"
        "2:  mov (%rcx), %r9d\n"
        "    test %r9d, %r9d\n"
        "    jz .Lenter_release\n"
        "    cmp %r8, (%rax, %r9, 8)\n"
        "    jne .Lnext_return\n"
        "    shl $4, %r9d\n"
        "    lea gate_stubs(%rip), %rax\n"
        "    add %rax, %r9\n"
        /* As `calls_find`. */
        ".Lfind:\n"
        "    mov .Lprocedure_id(%rdx), %r8d\n"
        "    xor %edx, %edx\n"
        "    testb $.Ltallied, .Lframe_state(%rsi)\n"
        "    cmovz .Lframe_cell(%rsi), %edx\n"
        "    shl $32, %r8\n"
        "    or %rdx, %r8\n"
        "    mov .Lhash_factor(%rip), %rax\n"
        "    imul %r8, %rax\n"
        "    shr $32, %rax\n"
        "    and .Lthread_hash_mask(%rdi), %eax\n"
        "    mov .Lthread_buckets(%rdi), %rcx\n"
        "    lea (%rcx, %rax, 4), %rcx\n"
        "3:  mov (%rcx), %eax\n"
        "    mov %rax, %rdx\n"
        "    shl $5, %rdx\n"
        "    jz .Lenter_release\n"
        "    add area(%rip), %rdx\n"
        "    cmp %r8, .Lnode_parent(%rdx)\n"
        "    jne .Lnext_node\n"
        "    cmpw $0, .Lnode_readings_due(%rdx)\n"
        "    jne .Lenter_release\n"
        "    test %r8d, %r8d\n"
        "    jz .Lreopen_tally\n"
        ".Lpush:\n"
        "    incq .Lnode_calls(%rdx)\n"
        "    add $.Lframe_size, %rsi\n"
        "    mov %rdx, .Lframe_node(%rsi)\n"
        "    mov %eax, .Lframe_cell(%rsi)\n"
        "    movzbl .Lframe_cost_kind(%rsi), %ecx\n"
        "    mov .Lthread_on_entering(%rdi, %rcx, 8), %rcx\n"
        "    quick_begin_gap entering\n"
        "    mov 72(%rsp), %rdx\n"
        "    mov .Lhook_body(%rdx), %rdx\n"
        "    mov %rdx, 72(%rsp)\n"
        "    test %r9, %r9\n"
        "    jz 4f\n"
        "    .cfi_remember_state\n"
        "    mov %r9, 80(%rsp)\n"
        "    gate_pop r9, r8, rdi, rsi, rdx, rcx\n"
        "    gate_restore_flags\n"
        "    gate_go_by_stub\n"
        "4:  .cfi_restore_state\n"
        "    .cfi_remember_state\n"
        "    gate_pop r9, r8, rdi, rsi, rdx, rcx\n"
        "    gate_restore_flags\n"
        "    gate_go_to_body\n"
        "    .cfi_restore_state\n"
        "    quick_begin_rare_gap entering\n"
        ".Lenter_timed:\n"
        "    quick_end_sample .Lenter_fully\n"
        ".Lreopen_tally:\n" /* As `tally_reopens`. */
        "    mov .Lthread_record(%rdi), %r8\n"
        "    mov .Lthread_record_anchor(%r8), %ecx\n"
        "    cmp %ecx, .Ltally_anchor(%rdx)\n"
        "    jne .Lenter_release\n"
        "    cmpl $0, .Ltally_active(%rdx)\n"
        "    jne 5f\n"
        "    quick_elapsed_if_unchanged %r8, .Lenter_release\n"
        "    mov %rcx, .Ltally_on_entry(%rdx)\n"
        "5:  incl .Ltally_active(%rdx)\n"
        "    incq .Lthread_record_tallied_calls(%r8)\n"
        "    mov .Lframe_node(%rsi), %rcx\n"
        "    incq .Ltally_calls_made(%rcx)\n"
        "    movb $.Ltallied, .Lframe_size + .Lframe_state(%rsi)\n"
        "    jmp .Lpush\n"
        ".Lnext_return:\n"
        "    add $4, %rcx\n"
        "    test $.Lpage - 1, %ecx\n" /* Each table ends where a page does. */
        "    jnz 2b\n"
        "    jmp .Lenter_release\n"
        ".Lnext_node:\n"
        "    add $4, %rcx\n"
        "    test $.Lpage - 1, %ecx\n"
        "    jnz 3b\n"
        "    jmp .Lenter_release\n"
        /* The first or second tail call of a chain. */
        ".Ltail:\n"
        "    jne .Lenter_release\n"
        "    lea gate_stubs(%rip), %rcx\n"
        "    mov (%rax), %r8\n"
        "    sub %rcx, %r8\n"
        "    cmp $.Lstubs_size, %r8\n"
        "    jae .Lenter_release\n"
        "    movb $.Ltail_call, .Lframe_size + .Lframe_cost_kind(%rsi)\n"
        "    xor %r9d, %r9d\n"
        "    cmp %rax, .Lframe_mark - .Lframe_size(%rsi)\n"
        "    jne .Lfind\n"
        "    cmp %rax, .Lframe_mark - 2 * .Lframe_size(%rsi)\n"
        "    jne .Lfind\n"
        ".Lenter_release:\n"
        "    quick_release entering_fully\n"
        ".Lenter_fully:\n"
        "    gate_push r10, r11\n"
        "    jmp gate_enter_fully\n"
        "    .cfi_endproc\n"

        /* The return address is at 48(%rsp). The loop passes over the frames of a chain of tail calls. */
        "gate_function gate_leave\n"
        "    gate_save_flags\n"
        "    gate_push rcx, rdx, rsi, rdi\n"
        "    mov %eax, %ecx\n"
        "    quick_hold 48, .Lleave_timed, .Lleave_fully, .Lleave_release\n"
        "    mov .Lthread_top(%rdi), %rsi\n"
        "    cmp %rax, .Lframe_mark(%rsi)\n"
        "    jne .Lleave_release\n"
        "1:  testb $.Ltallied | .Lwatched, .Lframe_state(%rsi)\n"
        "    jne .Lclose_tally\n"
        "2:  movzbl .Lframe_cost_kind(%rsi), %ecx\n"
        "    sub $.Lframe_size, %rsi\n"
        "    cmp %rax, .Lframe_mark(%rsi)\n"
        "    je 1b\n"
        "    mov .Lthread_on_leaving(%rdi, %rcx, 8), %rcx\n"
        "    mov .Lframe_node(%rsi), %rdx\n"
        "    cmpw $0, .Lnode_readings_due(%rdx)\n"
        "    jne .Lleave_release\n"
        "    mov .Lframe_cell(%rsi), %eax\n"
        "    quick_begin_gap leaving\n"
        "    .cfi_remember_state\n"
        "    gate_pop rdi, rsi, rdx, rcx\n"
        "    gate_restore_flags\n"
        "    ret\n"
        "    .cfi_restore_state\n"
        "    quick_begin_rare_gap leaving\n"
        ".Lclose_tally:\n" /* As `tally_closes`, for a single frame. The loop then goes round once. */
        "    js .Lleave_release\n"
        "    cmp %rax, .Lframe_mark - .Lframe_size(%rsi)\n"
        "    je .Lleave_release\n"
        "    testb $.Ltallied, .Lframe_state - .Lframe_size(%rsi)\n"
        "    je .Lleave_release\n"
        "    mov .Lframe_node - .Lframe_size(%rsi), %rdx\n"
        "    cmpw $0, .Lnode_readings_due(%rdx)\n"
        "    jne .Lleave_release\n"
        "    mov .Lframe_node(%rsi), %rdx\n"
        "    cmpl $1, .Ltally_active(%rdx)\n"
        "    jne 5f\n"
        "    cmpl $0, .Ltally_outermost(%rdx)\n"
        "    je 5f\n"
        "    mov .Lthread_record(%rdi), %rax\n"
        "    quick_elapsed_if_unchanged %rax, .Lleave_release\n"
        "    sub .Ltally_on_entry(%rdx), %rcx\n"
        "    add %rcx, .Ltally_cumulative(%rdx)\n"
        "5:  decl .Ltally_active(%rdx)\n"
        "    lea 48(%rsp), %rax\n"
        "    jmp 2b\n"
        ".Lleave_timed:\n"
        "    quick_end_sample .Lleave_fully\n"
        ".Lleave_release:\n"
        "    quick_release leaving_fully\n"
        ".Lleave_fully:\n"
        "    gate_push r8, r9, r10, r11\n"
        "    jmp gate_leave_fully\n"
        "    .cfi_endproc\n");
