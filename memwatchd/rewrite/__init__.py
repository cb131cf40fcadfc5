"""Change a file that others may be writing, without losing what they write.

`docs/safety.md` explains the two methods and what each platform allows.
"""

import sys

if sys.platform == "linux":
    from memwatchd.rewrite.linux import has_writers, hold
    from memwatchd.rewrite.posix import open_to_append, read_file
else:
    raise ImportError("memwatchd cannot hold files on this system")

__all__ = ["has_writers", "hold", "open_to_append", "read_file"]
