"""The names that the system tests still import from here. They live in `base.desktop`."""

from memwatchd.base.desktop import TOAST_SCRIPT, NotShown, show

__all__ = ["TOAST_SCRIPT", "NotShown", "show"]
