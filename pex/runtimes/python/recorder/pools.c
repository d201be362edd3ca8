/* The pools of concurrent.futures and asgiref keep a job's future in a work item, and anyio's in a local variable. */
#include "runtimes/python/recorder/pools.h"

#include "recorder/core/memory.h"
#include "runtimes/python/recorder/asyncio.h"

enum code_role pool_role(struct interpreter *interpreter, uint64_t code, const char *name, uint8_t *local) {
    enum { MOST_LOCALS = 32 };
    if (!strcmp(name, "_WorkItem.run"))
        return WORK_ITEM;
    if (strcmp(name, "WorkerThread.run") && strcmp(name, "WorkerThread._run_job"))
        return ORDINARY_CODE;
    for (*local = 0; *local < MOST_LOCALS; ++*local)
        if (python_text_is(&interpreter->python, code_local_name(interpreter, code, *local), "future"))
            return WORKER_CALL;
    return ORDINARY_CODE;
}

uint64_t pool_awaiter(struct interpreter *interpreter, const struct python_step *step) {
    if (!interpreter->asyncio.is_found)
        return 0;
    uint64_t local_at = interpreter->python.at.localsplus + step->argument * WORD;
    uint64_t local = memory_word(step->address + local_at) & ~REFERENCE_TAGS;
    if (step->role == WORKER_CALL)
        return kind_of(interpreter, local) == FUTURE_OBJECT ? asyncio_awaiter(interpreter, local) : 0;
    return asyncio_woken_by(interpreter,
                            attribute_of(interpreter, attribute_of(interpreter, local, "future"), "_done_callbacks"));
}
