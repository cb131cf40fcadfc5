"""Notice a commit that lands on a day when nobody updated the handoff."""
