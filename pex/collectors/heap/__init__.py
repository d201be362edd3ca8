"""The heap's totals for each call path, which the agent keeps in each job's shared storage."""
