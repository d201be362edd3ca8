/* Measuring what the hooks add to a call, in this very job. */
#pragma once

#include "agent/core/agent.h"

/* While it is set, only the calibrating thread counts. */
SHARED bool calibrating;

/* Fills in Python's `calibrated_costs`. The hooks must be out, and are out again afterwards. */
void calibrate(void);
