"""Events and samples as the beginnings and ends of spans on each thread's tracks, a batch at a time."""
