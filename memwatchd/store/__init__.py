"""Hold a file, change it, record the change in the history, and undo it."""
