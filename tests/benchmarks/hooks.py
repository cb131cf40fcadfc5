"""The hooks as whole processes, beside `python -c "import json"`. On a busy machine, pass `--cpu`."""

import json
import statistics
import subprocess
import sys
import time
from pathlib import Path

from rig import MEMWATCHD, daemon, notes, project, scratch

sys.path.append(str(Path(__file__).parent.parent))

from payloads import PLAYERS

ROUNDS = 60


def clock():
    if "--cpu" not in sys.argv:
        return time.perf_counter()
    import resource

    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def seconds(command, stdin=b"", expect=b""):
    start = clock()
    output = subprocess.run(command, input=stdin, capture_output=True, check=True).stdout
    elapsed = clock() - start
    assert expect in output if expect else not output, output
    return elapsed


def hook_command(folder, client="claude"):
    state = folder / "state"
    return [sys.executable, "-P", "-X", "utf8", "-m", "memwatchd.hooks", state, state, client]


def compare(label, folder, root, expect, before=lambda: None, **event):
    ours, bare = [], []
    for number in range(ROUNDS):
        payload = json.dumps({"session_id": str(number), "cwd": str(root)} | event).encode()
        before()
        ours.append(seconds(hook_command(folder), payload, expect))
        bare.append(seconds([sys.executable, "-c", "import json"]))
    ours, bare = statistics.median(ours), statistics.median(bare)
    print(f"{label}: {ours * 1000:.1f} ms, {ours / bare:.2f} times {bare * 1000:.1f} ms")


def compare_rules(folder, root, edit):
    lessons = (
        f"## Lesson {n}\n- Instead: ask the owner of part {n}, who knows why\n"
        f"- Never run: `git task{n} --force`\n- Never edit: `gen/part{n}/*.sql`\n\n"
        for n in range(100)
    )
    with open(root / "memory/mistakes.md", "a") as file:
        file.writelines(lessons)
    compare("200 rules, an edit", folder, root, b"", **edit)
    for label, command, expect in (
        ("passing", "cd . && git status --short | head > /dev/null", b""),
        ("denying", "sudo git task99 --force", b"part 99"),
        ("denying a deletion", "rm gen/part99/a.sql", b"part 99"),
    ):
        shell = {"tool_name": "Bash", "tool_input": {"command": command}}
        compare(f"200 rules, a shell command, {label}", folder, root, expect, **edit | shell)


def compare_clients(folder, root):
    """The clients take turns, so that a change in the machine's load falls on all alike."""
    calls = {
        "an edit": (lambda player: player.before("edit", "a.py"), b""),
        "a command": (lambda player: player.before("shell", "git status --short"), b""),
        "a command denied": (lambda player: player.before("shell", "git task99 --force"), b"part 99"),
        "the briefing": (lambda player: player.start(), b"HANDOFF"),
    }
    for label, (make, expect) in calls.items():
        times = {name: [] for name in PLAYERS}
        for number in range(ROUNDS):
            for name, player in PLAYERS.items():
                session = f"{name}{number}" if label == "the briefing" else "0"
                payload = json.dumps(make(player(root, session))).encode()
                times[name].append(seconds(hook_command(folder, name), payload, expect))
        medians = (f"{name} {statistics.median(own) * 1000:.1f}" for name, own in times.items())
        print(f"200 rules, {label}, in ms: {', '.join(medians)}")


def main():
    with scratch() as folder:
        sizes = {"HANDOFF.md": 3000, "mistakes.md": 20_000, "MEMORY.md": 7000, "diary.md": 70_000}
        files = {name: notes(size) for name, size in sizes.items()}
        files["mistakes.md"] = files["mistakes.md"].replace(b"- Moved", b"- **Mistake**: moved")
        root = project(folder / "p", files)
        subprocess.run([*MEMWATCHD, "init"], cwd=root, check=True, capture_output=True)
        edit = {"hook_event_name": "PreToolUse", "tool_name": "Edit", "tool_input": {"file_path": "a.py"}}
        with daemon():
            compare("gate, denying", folder, root, b"deny", **edit)
            for name in sizes:
                read = {
                    "tool_name": "Read",
                    "tool_input": {"file_path": f"memory/{name}"},
                    "tool_response": {},
                }
                compare("noting a read", folder, root, b"", hook_event_name="PostToolUse", **read)
            compare("gate, passing", folder, root, b"", **edit)
            shell = {"tool_name": "Bash", "tool_input": {"command": "ls 2>/dev/null"}}
            compare("gate, a shell command", folder, root, b"", **edit | shell)
            compare("injection of 100 KB", folder, root, b"HANDOFF", hook_event_name="SessionStart")

            def edit_handoff():
                with open(root / "memory/HANDOFF.md", "a") as file:
                    file.write(f"- Reached step {time.time_ns():x}.\n")
                time.sleep(0.1)

            start = {"hook_event_name": "SessionStart", "before": edit_handoff}
            compare("the same, after an edit", folder, root, b"HANDOFF", **start)
            compare_rules(folder, root, edit)
            compare_clients(folder, root)


if __name__ == "__main__":
    main()
