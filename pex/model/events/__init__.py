"""What a *TRACE collection adds: the kinds of event, batches of events, and how they are packed."""
