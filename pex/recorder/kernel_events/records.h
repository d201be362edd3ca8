/* From the kernel's records to events. */
#pragma once

#include "recorder/kernel_events/events.h"

record_visitor records_take;
