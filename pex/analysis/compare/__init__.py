"""Two collections side by side: which rows are the same code, what changed, and whether that is more than noise."""
