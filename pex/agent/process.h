/* The life of the process: entering a session, forking and exiting. */
#pragma once

#include "core/agent.h"

/* Joins the session at this site, at the level of the job. */
bool process_join(const char *site);
/* It has to come before the first `objects_walk` in a job that has threads. */
void process_watch_forks(void);
