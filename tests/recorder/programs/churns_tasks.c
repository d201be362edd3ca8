/* Adds and removes tasks at random, and holds the task table against a plain array. The argument is an empty store. */
#undef NDEBUG
#include <assert.h>

#include "recorder/core/recorder.h"

enum { IDS = 300, TURNS = 50000 };

int main(int count, char **arguments) {
    static struct recorder recorder;
    static struct task *expected[IDS];
    assert(count == 2 && !store_open(&recorder.store, arguments[1]));
    struct process *former = process_add(&recorder, sizeof *former, 7, 1, 0);
    struct process *process = process_add(&recorder, sizeof *process, 7, 1, 0);
    task_add(former, sizeof(struct task), 1, true);
    expected[0] = task_add(process, sizeof(struct task), 1, true);
    process_remove(former); /* Its ids have passed to the newer entries, which keep them. */
    assert(process_with_pid(&recorder, 7) == process && process->number == 1 && expected[0]->entry->job == 1);

    for (int turn = 0; turn < TURNS; turn++) {
        int id = rand() % IDS;
        if (expected[id])
            task_remove(expected[id]);
        expected[id] = expected[id] ? NULL : task_add(process, sizeof(struct task), id + 1, false);
        size_t present = 0, listed = 0;
        for (id = 0; id < IDS; present += !!expected[id++])
            assert(task_with_tid(&recorder, id + 1) == expected[id]);
        for (const struct task *task = process->tasks; task; task = task->next)
            listed++;
        assert(listed == present && recorder.tasks.task_count == present && recorder.tasks.by_tid.used == present);
    }
    tasks_clear(&recorder.tasks);
    return recorder.tasks.processes || recorder.tasks.task_count;
}
