# ruff: noqa  # MOVED
