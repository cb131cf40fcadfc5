"""Write, replace, remove and export entries. All of it is plain Markdown that people can edit too."""
