"""Answer an agent: its hooks, and its calls to our MCP server.

A client runs `python -m memwatchd.hooks CONFIG STATE CLIENT` with the event on stdin. It does so before
every tool call, so `call`, `gate`, `rulebook` and `shell` import only what is quick to load.
`dispatch` imports the others, such as `start`, `prompt` and `capture`, when an event needs them.
"""
