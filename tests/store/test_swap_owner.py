"""A swap keeps what it can of a file's owner, and never widens who may read it."""

import os
import stat

from support import linux_only


@linux_only
def test_a_group_that_cannot_be_given_does_not_stop_a_repair(box, monkeypatch):
    path = box.write("MEMORY.md", "- a\n- [auto] backup done\n")
    path.chmod(0o664)
    chown = os.fchown

    def as_ordinary_user(fd, owner, group):
        if group != -1:
            raise PermissionError
        chown(fd, owner, group)

    monkeypatch.setattr(os, "fchown", as_ordinary_user)
    with open(path, "rb"):  # A reader leaves only the swap.
        box.visit("MEMORY.md")
    assert box.read("MEMORY.md") == "- a\n"
    assert stat.S_IMODE(path.stat().st_mode) == 0o644
