"""C: the sampler, a thread of the runner that looks at jobs from outside."""
