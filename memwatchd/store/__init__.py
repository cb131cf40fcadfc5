"""Hold a file, change it, record the change, and undo it."""
