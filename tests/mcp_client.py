"""The MCP SDK's real client, connected to our server."""

import os
import sys

from support import MEMWATCHD, missing


def need_sdk():
    try:
        import mcp.client  # noqa: F401
    except ImportError:  # Wine 8 lacks a library that it loads.
        missing("needs the MCP SDK, which cannot be loaded")


def connect(box, **options):
    need_sdk()
    from mcp import Client, StdioServerParameters, stdio_client

    arguments = {"args": [*MEMWATCHD[1:], "mcp"], "env": dict(os.environ), "cwd": box.root}
    # The SDK's default is whatever stood in for stderr when it was first imported.
    transport = stdio_client(StdioServerParameters(command=MEMWATCHD[0], **arguments), errlog=sys.__stderr__)
    return Client(transport, **options)
