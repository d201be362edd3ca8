"""The command line: one thin module for each command, grouped by task, and what the commands share."""
