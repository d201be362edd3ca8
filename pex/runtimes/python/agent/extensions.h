/* Telling, before anything is imported, that `pgm` names only extension modules. */
#pragma once

#include "agent/core/agent.h"

/* Whether every entry names a shared object that lies directly on sys.path. Needs the GIL. */
bool pgm_names_only_extensions(void);
