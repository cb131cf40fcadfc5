"""Serve MCP for the Claude Code plugin, whose server would otherwise double the one from `connect`.

It stands apart from `mcp_server`, which starts sooner without the code that reads a client's settings.
"""

from pathlib import Path

from mcp.server import MCPServer

from memwatchd import __version__
from memwatchd.base.app_dirs import AppDirs
from memwatchd.clients.connect import load_setup
from memwatchd.clients.settings_entries import installed_entry
from memwatchd.hooks.mcp_server import serve


def serve_for_plugin(dirs: AppDirs, start: Path) -> None:
    """Serve the memory or, if the client has our server already, nothing. Exiting would show as a failure."""
    server = load_setup(dirs, "claude").server
    if server and installed_entry(server):
        MCPServer("memwatchd", version=__version__, log_level="WARNING").run()
    else:
        serve(dirs, start)
