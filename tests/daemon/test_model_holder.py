"""The child process that holds the search model."""

import subprocess
import sys

from support import posix_only

from memwatchd.base.app_dirs import find_app_dirs
from memwatchd.notes.queries import address_file, request_work, requests_folder


@posix_only
def test_it_takes_its_requests_and_exits_when_idle(box):
    box.write("a.md", "- The database is Postgres.\n")
    dirs = find_app_dirs()
    dirs.create()
    request_work(dirs, box.root)
    impatient = "from memwatchd.daemon import model_holder as holder; holder.IDLE_SECONDS = 1; holder.main()"
    assert subprocess.run([sys.executable, "-c", impatient], timeout=60).returncode == 0
    assert not address_file(dirs).exists()
    assert not list(requests_folder(dirs).iterdir())
