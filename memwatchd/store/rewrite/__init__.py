"""Change a file that others may be writing, without losing what they write.

Each platform's module (`linux`, `macos`, `windows`) provides the four functions below. Its `hold`
keeps writers out as well as that platform can, and yields a file from `held` to be changed.

Writing a new file and renaming it over the old one strands every writer that has the old one open. So a file
is rewritten in place while writers are made to wait, or else swapped with a copy once it is quiet, and a
late append to the displaced file is carried over.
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
