"""Change a file that others may be writing, without losing what they write.

Each platform's module (`linux`, `macos`, `windows`) provides the four functions below. Its `hold`
keeps writers out as well as that platform can, and yields a file from `held` to be changed.
`docs/safety.md` explains the two methods of changing it, and what each platform allows.
"""

import sys

if sys.platform == "win32":
    from memwatchd.store.rewrite.windows import has_writers, hold, open_to_append, read_file
else:
    from memwatchd.store.rewrite.posix import open_to_append, read_file

    if sys.platform == "darwin":
        from memwatchd.store.rewrite.macos import has_writers, hold
    else:
        from memwatchd.store.rewrite.linux import has_writers, hold

__all__ = ["has_writers", "hold", "open_to_append", "read_file"]
