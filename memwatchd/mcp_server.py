# ruff: noqa  # MOVED
from memwatchd.hooks.mcp_server import serve as serve
