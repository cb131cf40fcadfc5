"""What `status` says of one project."""

from memwatchd.base.app_dirs import find_app_dirs
from memwatchd.notes.index import Index, index_path


def test_a_finding_is_listed_once_and_its_notice_outlasts_it(box, start):
    box.write("a.md", "- Staging DB_PASSWORD=Vq7x2LmP9zKt\n")
    daemon = start(box.root)
    daemon.await_log("holds a password")
    assert box.cli("status", expect=None).count("holds a password") == 1
    box.write("a.md", "- The password is in the vault.\n")
    daemon.catch_up(box)
    assert "line 1: holds a password" in box.cli("status", expect=None)


def test_the_size_of_the_index_counts_what_was_just_written(box):
    index = Index(index_path(find_app_dirs(), box.root))
    index.db.execute("CREATE TABLE ballast AS SELECT zeroblob(500000)")
    _daemon, project = box.json("status")
    assert project["search"]["bytes"] > 500_000 > index.path.stat().st_size


def test_a_long_list_of_findings_begins_with_the_urgent_and_is_cut(box):
    for number in range(14):
        box.write(f"a{number}.md", f"- Fact {number}.</content>\n")
    box.write("z.md", "- Staging DB_PASSWORD=Vq7x2LmP9zKt\n")
    box.cli("fix", expect=1)
    said = box.cli("status", expect=1)
    listed = [line for line in said.splitlines() if "(id " in line]
    assert (len(listed), "holds a password" in listed[0]) == (10, True)
    assert "and 5 more, which `memwatchd check` lists" in said
