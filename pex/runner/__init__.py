"""Running a session: starting and stopping it, its main loop, and answering its jobs."""
