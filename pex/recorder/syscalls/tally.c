/* Counting system calls in the tree. A node's count can be below zero for a short while. */
#include "recorder/syscalls/counter.h"

#include <sys/syscall.h>

static void add(struct counter *counter, int32_t node, int count) {
    struct store *store = &counter->reader.recorder.store;
    struct node_entry *nodes = store_table(store, NODE_TABLE);
    *(node == NO_NODE ? &store->header->lost : &nodes[node].metrics[SYSTEM_CALLS]) += count;
}

static void count_call(struct counter *counter, struct counted_task *task, uint32_t number,
                       const struct user_state *user, bool is_long) {
    if ((task->is_compat = user->abi != PERF_SAMPLE_REGS_ABI_64)) {
        if (is_counting(counter) && !is_long)
            add(counter, stack_node_unseen(counter, task, number | COMPAT_CALL), 1);
        return;
    }
    if (!is_long)
        task->is_in_exec = number == SYS_execve || number == SYS_execveat;
    if (number == SYS_exit_group) {
        task->job->process.entry->exit_code = user->arg0 & 0xFF;
        task->job->process.entry->remarks |= HAS_EXITED;
    }
    if (!is_counting(counter) || number == SYS_exit || number == SYS_exit_group)
        return;
    /* The long record moves the call from where the short one puts it. They may come in either order. */
    add(counter, stack_node(counter, task, number, user, SHORT_STACK), is_long ? -1 : 1);
    if (is_long)
        add(counter, stack_node(counter, task, number, user, LONG_STACK), 1);
}

void tally_sample(struct counter *counter, const struct sample *sample, const struct stamp *stamp, int processor,
                  bool is_long) {
    const char *data = (const char *)(sample + 1) + sizeof(uint32_t),
               *end = data + number_at(sample + 1, sizeof(uint32_t));
    uint32_t tracepoint = number_at(data, sizeof(uint16_t));
    enum record_kind kind = tracepoint == counter->tracepoints.sys_exit   ? TRANSFER_RECORDS
                            : tracepoint == counter->tracepoints.rss_stat ? MEMORY_RECORDS
                            : is_long                                     ? LONG_RECORDS
                                                                          : SHORT_RECORDS;
    struct counted_task *task = task_of_record(counter, stamp, processor, kind);
    if (!task)
        return;
    if (kind == MEMORY_RECORDS)
        usage_note_memory(counter, task, data);
    else if (kind != TRANSFER_RECORDS)
        count_call(counter, task, number_at(data + counter->tracepoints.sys_enter_id, sizeof(uint32_t)),
                   (const void *)end, is_long);
    else if (is_counting(counter) && !task->is_compat)
        usage_note_transfer(counter, task, data);
}

void tally_launch(struct counter *counter, const struct counted_task *task) {
    if (is_counting(counter))
        add(counter, stack_node_unseen(counter, task, SYS_execve), 1);
}
