"""Change a file that others may be writing, without losing what they write.

`docs/safety.md` explains the two methods and what each platform allows.
"""

import sys

if sys.platform == "win32":
    from memwatchd.rewrite.windows import has_writers, hold, open_to_append, read_file
else:
    from memwatchd.rewrite.posix import open_to_append, read_file

    if sys.platform == "darwin":
        from memwatchd.rewrite.macos import has_writers, hold
    else:
        from memwatchd.rewrite.linux import has_writers, hold

__all__ = ["has_writers", "hold", "open_to_append", "read_file"]
