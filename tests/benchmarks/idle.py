"""Memory and CPU of a daemon that guards 50 git projects in which nothing happens."""

import time

from rig import daemon, megabytes, notes, project, scratch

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
        with open(roots[0] / "memory/diary.md", "ab") as file:  # Close calls, which load the models.
            file.write(b"- voil\x85\n" + "- café déjà fermé\n".encode().decode("cp1252").encode())
        time.sleep(5)
        assert any("chardet" in area.path for area in process.memory_maps())
        print(f"Resident after a close call and mojibake: {megabytes(process)}")
