"""Keeps a coding agent's Markdown memory true."""

__version__ = "0.3.0"
