"""More files or folders than anyone's memory has."""

import subprocess

from support import MEMWATCHD, linux_only

from memwatchd.project.walk import MAX_FILES, MAX_FOLDERS


def check_under_caps(box):
    caps = 'ulimit -v 400000; ulimit -t 20; exec "$@"'
    done = subprocess.run(
        ["sh", "-c", caps, "-", *MEMWATCHD, "check"], cwd=box.root, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (1, "")
    return done.stdout


@linux_only
def test_too_many_folders_leave_only_the_files_at_the_top_guarded_until_they_are_excluded(box):
    box.write("HANDOFF.md", "- state\n")
    for number in range(MAX_FOLDERS):
        box.write(f"cache/{number}/a.md", "")
    printed = check_under_caps(box)
    assert "memory has subfolders that are not guarded" in printed
    assert "1 file:" in printed
    box.settings("exclude = ['memory/cache']")
    box.cli("check")


@linux_only
def test_too_many_files_in_one_folder_are_refused(box):
    box.settings("")
    for number in range(MAX_FILES + 1):
        (box.memory / f"{number}.md").touch()
    assert "at most 10,000 memory files" in check_under_caps(box)
