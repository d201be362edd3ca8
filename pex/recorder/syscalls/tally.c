/* Counting system calls in the tree. A node's count can be below zero for a short while. */
#include "recorder/syscalls/tally.h"

#include <sys/syscall.h>

#include "recorder/core/tree.h"
#include "recorder/syscalls/stacks.h"
#include "recorder/syscalls/usage.h"

bool tally_is_on;

static void add(int32_t node, int count) {
    *(node == NO_NODE ? &store->lost : &((struct node_entry *)store_table(NODE_TABLE))[node].metrics[SYSTEM_CALLS]) +=
        count;
}

static void count_call(struct task *task, uint32_t number, const struct user_state *user, bool is_long) {
    if ((task->is_i386 = user->abi != PERF_SAMPLE_REGS_ABI_64)) {
        if (tally_is_on && !is_long)
            add(stack_node_unseen(task, number | CALL_OF_I386), 1);
        return;
    }
    if (!is_long)
        task->is_in_exec = number == SYS_execve || number == SYS_execveat;
    if (number == SYS_exit_group) {
        task->process->entry->exit_code = user->arg0 & 0xFF;
        task->process->entry->remarks |= HAS_EXITED;
    }
    if (!tally_is_on || number == SYS_exit || number == SYS_exit_group)
        return;
    /* The long record moves the call from where the short one puts it. They may come in either order. */
    add(stack_node(task, number, user, SHORT_STACK), is_long ? -1 : 1);
    if (is_long)
        add(stack_node(task, number, user, LONG_STACK), 1);
}

void tally_sample(const struct sample *sample, const struct stamp *stamp, int processor, bool is_long) {
    const char *data = (const char *)(sample + 1) + sizeof(uint32_t),
               *end = data + number_at(sample + 1, sizeof(uint32_t));
    uint32_t tracepoint = number_at(data, sizeof(uint16_t));
    enum event_kind kind = tracepoint == tracepoints.sys_exit   ? TRANSFER_RECORDS
                           : tracepoint == tracepoints.rss_stat ? MEMORY_RECORDS
                           : is_long                            ? LONG_RECORDS
                                                                : SHORT_RECORDS;
    struct task *task = task_speaking(stamp, processor, kind);
    if (!task)
        return;
    if (kind == MEMORY_RECORDS)
        usage_note_memory(task, data);
    else if (kind != TRANSFER_RECORDS)
        count_call(task, number_at(data + tracepoints.sys_enter_id, sizeof(uint32_t)), (const void *)end, is_long);
    else if (tally_is_on && !task->is_i386)
        usage_note_transfer(task, data);
}

void tally_launch(const struct task *task) {
    if (tally_is_on)
        add(stack_node_unseen(task, SYS_execve), 1);
}
