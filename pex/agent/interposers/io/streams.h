/* Counting the file operations of stdio. */
#pragma once

void streams_watch(void);
