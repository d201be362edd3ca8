/* The agent's sys.monitoring tool id, which it gives up to the program as soon as the program names it. */
#pragma once

#include "runtimes/python/agent/api.h"

enum { NO_TOOL = -1 };

/* Takes an id that is free or that the program leaves idle, and returns it, or NO_TOOL. */
int tool_id_take(PyObject *monitoring);
/* Has `make_way` called before anyone uses the id for anything. It must free the id, and may take another. Give NULL
 * while the agent uses the id itself. */
void tool_id_watch(void (*make_way)(void));
void tool_id_free(PyObject *monitoring);
/* A callback has returned DISABLE under the present id. */
void tool_id_note_disabled(void);
/* Other code is selected from now on, so what has been disabled may be wanted again. */
void tool_id_note_new_selection(void);
