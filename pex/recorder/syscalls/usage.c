/* The bytes and the memory of jobs, as /proc/PID/io and VmHWM have them. With no agent, a job does not report these. */
#include "recorder/syscalls/counter.h"

#include <sys/syscall.h>

enum { FILE_PAGES, ANONYMOUS_PAGES, SWAPPED_PAGES, SHARED_PAGES };

void usage_note_transfer(const struct counter *counter, const struct counted_task *task, const char *data) {
    struct job_entry *job = task->job->process.entry;
    uint64_t number = number_at(data + counter->tracepoints.sys_exit_id, 8),
             size = number_at(data + counter->tracepoints.sys_exit_ret, 8);
    bool copies = number == SYS_sendfile || number == SYS_copy_file_range;
    if (copies || number == SYS_read || number == SYS_readv || number == SYS_pread64 || number == SYS_preadv ||
        number == SYS_preadv2)
        job->read_bytes += size;
    if (copies || number == SYS_write || number == SYS_writev || number == SYS_pwrite64 || number == SYS_pwritev ||
        number == SYS_pwritev2)
        job->write_bytes += size;
}

void usage_note_memory(const struct counter *counter, const struct counted_task *task, const char *data) {
    struct resident *resident = &task->job->resident;
    uint32_t id = number_at(data + counter->tracepoints.rss_stat_mm_id, 4),
             kind = number_at(data + counter->tracepoints.rss_stat_member, 4);
    if (id == resident->parents_id || kind >= COUNT_OF(resident->bytes))
        return;
    resident->id = id;
    resident->bytes[kind] = number_at(data + counter->tracepoints.rss_stat_size, 8);
    int64_t total = resident->bytes[FILE_PAGES] + resident->bytes[ANONYMOUS_PAGES] + resident->bytes[SHARED_PAGES];
    if (total > (int64_t)task->job->process.entry->peak_memory_bytes)
        task->job->process.entry->peak_memory_bytes = total;
}
