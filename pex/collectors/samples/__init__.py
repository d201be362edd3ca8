"""*PROFILE: running the sampler, and turning what it stored into a profile."""
