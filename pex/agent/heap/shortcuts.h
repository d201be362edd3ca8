/* The ways past the tracers, for blocks that sampling does not pick. */
#pragma once

#include "agent/events/tracer.h"

/* Sets `has_shortcut` and `is_needless`, for a tracer whose function has just been found or in a new session. */
void shortcuts_review(struct tracer *tracer);
