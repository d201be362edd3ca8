/* Which processors are online. A virtual machine may have hundreds more that could be plugged in. */
#pragma once

#include "recorder/core/base.h"

/* A flag for each number below `count`, up to the last processor that is online. The caller frees them. */
bool *processors_online(int *count);
