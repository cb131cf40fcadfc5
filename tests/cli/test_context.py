"""`context`, and its account of what is left out."""


def test_explain_says_which_lines_are_left_out_and_why(box):
    box.write("HANDOFF.md", "- Ship it.\n- Use pnpm.\n\n## Plan A (superseded)\n- Wait.\n- Hope.\n")
    (box.root / "CLAUDE.md").write_text("- Use pnpm.\n")
    assert box.cli("context", "--explain").splitlines()[:4] == [
        "memory/HANDOFF.md",
        "  Given: lines 1",
        "  Left out, because the client loads it by itself: lines 2",
        "  Left out, because it is marked as superseded, resolved or retired: lines 5-6",
    ]
    assert "pnpm" in box.cli("context", "--client", "codex")
