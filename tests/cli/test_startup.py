"""The quick commands load no library that they do not use."""

import sys

from support import run

HEAVY = {"numpy", "jinja2", "mcp", "watchdog", "apscheduler", "loguru"}
SCRIPT = """
import sys
from memwatchd.cli import memwatchd
for command in ("status", "check", "context", "fix", "history"):
    try:
        memwatchd([command])
    except SystemExit:
        pass
print("loaded:", *sys.modules)
"""


def test_status_check_and_the_like_load_no_heavy_library(box):
    box.write("MEMORY.md", "- The timeout is set in `src/login.py`.\n")
    box.commit()
    printed, _, loaded = run(sys.executable, "-c", SCRIPT, cwd=box.root).partition("loaded:")
    assert printed.count("nothing to do") == 2
    assert HEAVY & set(loaded.split()) == set()
