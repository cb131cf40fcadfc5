"""Tell the person, on their desktop."""
