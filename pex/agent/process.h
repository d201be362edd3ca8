/* The life of the process: entering a session, forking and exiting. */
#pragma once

#include "core/agent.h"

/* Joins the session at this site, at the level of the job. */
bool process_join(const char *site);
