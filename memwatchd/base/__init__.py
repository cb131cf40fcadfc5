"""What every other package shares: errors, messages, languages, our own folders, and processes."""
