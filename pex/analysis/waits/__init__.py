"""Why threads waited: the ranking of causes, and the waits of threads that only idle."""
