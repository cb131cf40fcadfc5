"""Forward `Part` to the page."""

from memwatchd.notes.briefing.layout import Part

__all__ = ["Part"]
