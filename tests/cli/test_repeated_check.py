"""A second `check` follows whatever has changed since the first."""

from support import create


def found(box):
    return sorted(finding["kind"] for finding in box.json("check"))


def test_it_follows_the_file_the_settings_and_the_history(box):
    box.write("diary.md", "- [job] ran\n")
    assert found(box) == []
    box.settings("markers = ['[job]']")
    assert found(box) == ["marker"]
    box.cli("fix")
    assert found(box) == []
    box.cli("undo")
    assert found(box) == []
    box.append("diary.md", "- password: Xk29vq7LmPz41\n")
    assert found(box) == ["secret"]
    box.cli("dismiss", "memory/diary.md:2")
    assert found(box) == []


def test_it_follows_the_commits_and_the_working_tree(box):
    create(box.root, {"src/login.py": "pass\n"})
    box.write("MEMORY.md", "- The timeout is set in `src/login.py`.\n")
    box.commit()
    assert found(box) == []
    (box.root / "src/login.py").unlink()
    box.commit()
    assert found(box) == ["stale"]
    create(box.root, {"src/login.py": "pass\n"})
    assert found(box) == []


def test_a_wipe_is_reported_once_the_only_other_copy_is_deleted(box):
    text = "".join(f"- The {word} step is finished and checked.\n" for word in dir(dict))
    box.write("MEMORY.md", text)
    box.cli("fix")
    draft = box.write("draft.md", text)
    box.write("MEMORY.md", "")
    assert "wiped" not in found(box)
    draft.unlink()
    assert "wiped" in found(box)
