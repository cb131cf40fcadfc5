"""A git merge driver that keeps what two branches have both added to a memory file."""
