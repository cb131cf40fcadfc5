"""Keeps a coding agent's Markdown memory true."""

__version__ = "0.1.0"
