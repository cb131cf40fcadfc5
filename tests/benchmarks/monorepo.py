"""The hooks in a repository of 100,000 files, 300 packages and five worktrees. It takes `--cpu` too."""

import subprocess
import time

from rig import MEMWATCHD, compare, cpu_seconds, daemon, git, megabytes, notes, project, scratch

PACKAGES = 300
FILES = 100_000
WORKTREES = 5
PACKAGES_WITH_RULES = 30
IDLE_SECONDS = 30


def monorepo(root):
    project(root, {"HANDOFF.md": notes(3000), "MEMORY.md": notes(7000), "diary.md": notes(70_000)})
    (root / ".memwatchd.toml").write_text("gate = false\n")
    for package in range(PACKAGES):
        folder = root / f"packages/p{package}"
        (folder / "src").mkdir(parents=True)
        rule = f"- Never edit: `generated{package}/**`\n" if package < PACKAGES_WITH_RULES else ""
        (folder / "AGENTS.md").write_text(f"# Package {package}\n\n- Start at `src/m{package}.py`.\n{rule}")
    for number in range(FILES):
        (root / f"packages/p{number % PACKAGES}/src/m{number}.py").touch()
    git(root, "add", ".")
    git(root, "commit", "-m", "packages")


def main():
    with scratch() as folder:
        root = folder / "main"
        monorepo(root)
        subprocess.run([*MEMWATCHD, "init"], cwd=root, check=True, capture_output=True)
        for number in range(WORKTREES):
            tree = folder / f"tree{number}"
            git(root, "worktree", "add", tree)
            with open(tree / "memory/MEMORY.md", "a") as file:
                file.write(f"\n- Migration {number} is running.\n  Never run: `make restart{number}`\n")
        start = tree / "packages/p7"

        def before_tool(label, expect, tool, before=lambda: None, **given):
            event = {"hook_event_name": "PreToolUse", "tool_name": tool, "tool_input": given}
            compare(label, folder, start, expect, before, **event)

        def stage():
            (start / "src/m7.py").write_text(str(time.time()))
            git(tree, "add", start / "src/m7.py")
            time.sleep(0.05)

        before_tool("an edit", b"", "Edit", file_path="src/m7.py")
        before_tool("a command", b"", "Bash", command="git status --short")
        before_tool("an edit that its package denies", b"generated7", "Edit", file_path="generated7/a.py")
        before_tool("a command that another worktree denies", b"restart0", "Bash", command="make restart0")
        before_tool("an edit just after `git add`", b"", "Edit", stage, file_path="src/m7.py")
        compare("the briefing", folder, start, b"HANDOFF", hook_event_name="SessionStart")
        with daemon() as process:
            spent = cpu_seconds(process)
            time.sleep(IDLE_SECONDS)
            share = (cpu_seconds(process) - spent) / IDLE_SECONDS
            print(f"the daemon, idle: {share:.2%} of a core, {megabytes(process)}")


if __name__ == "__main__":
    main()
