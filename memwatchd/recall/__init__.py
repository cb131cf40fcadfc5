"""Search the memory by meaning and by keyword. The index is only a cache of the Markdown."""
