"""Native code: patched hooks in the job, and unwinding in the recorder."""
