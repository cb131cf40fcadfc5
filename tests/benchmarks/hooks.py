"""These have moved to rig.py."""

from rig import compare, hook_command

__all__ = ["compare", "hook_command"]
