/* Measuring what the native hooks add to a call, in this very job. */
#pragma once

#include "agent/core/agent.h"

/* While it is set, only the calibrating thread counts. */
SHARED bool native_calibrating;

void native_calibrate(void);
