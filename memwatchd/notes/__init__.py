"""Remember, recall and brief. The Markdown files are the truth, and the search index is only a cache."""
