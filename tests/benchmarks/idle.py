"""Memory and CPU of a daemon that guards 50 git projects in which nothing happens."""

import time

from rig import GBK_LINE, daemon, megabytes, notes, project, scratch, time_to_clean

SECONDS = 60

with scratch() as folder:
    files = dict.fromkeys(["HANDOFF.md", "mistakes.md", "MEMORY.md", "diary.md"], notes(20_000))
    roots = [project(folder / str(number), files) for number in range(50)]
    with daemon(*roots) as process:
        time.sleep(10)
        before = sum(process.cpu_times()[:4])
        time.sleep(SECONDS)
        print(f"CPU: {(sum(process.cpu_times()[:4]) - before) / SECONDS:.3%} of a core")
        print(f"Resident: {megabytes(process)}")
        time_to_clean(roots[0] / "memory/diary.md", GBK_LINE, len(GBK_LINE.decode("cp936").encode()))
        time.sleep(1)
        print(f"Resident after a code-page repair: {megabytes(process)}")
