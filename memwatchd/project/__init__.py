"""Where things are: projects, their settings and memory files, and our own folders."""
