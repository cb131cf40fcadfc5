"""Decide when: watch the projects, and run the guard and the reminder at the right moments."""
