"""Memory and state over 10,000 separate reroutes from a 1 MB file."""

from rig import daemon, megabytes, notes, project, scratch, time_to_clean

with scratch() as folder:
    root = project(folder / "p", {"diary.md": notes(1_000_000)})
    with daemon(root) as process:
        for number in range(1, 10_001):
            time_to_clean(root / "memory/diary.md", b"- [auto] health check %d passed\n" % number, 0)
            if number in (100, 1000, 5000, 10_000):
                state = sum(path.stat().st_size for path in (folder / "state").iterdir())
                print(
                    f"{number} reroutes: resident {megabytes(process)}, state {state / 1e6:.1f} MB",
                    flush=True,
                )
