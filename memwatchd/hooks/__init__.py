"""Answer an agent: its hooks, and its calls to our MCP server.

A client runs `python -m memwatchd.hooks CONFIG STATE CLIENT` with the event on stdin. It does so before
every tool call, so `dispatch`, `tools`, `call`, `gate`, `rulebook` and `shell` import only what is quick
to load, and the others when an event needs them.
"""
