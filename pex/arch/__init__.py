"""All that depends on the processor: one folder for each architecture."""
