"""How long a first `check`, with no state, takes beside another linter, in real repositories.

    python tests/benchmarks/check.py "skillsaw lint --no-custom-rules" CLONE...

The peer runs inside each clone, so give it the options that keep it from loading the clone's code.
"""

import argparse
import os
import resource
import shlex
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from rig import MEMWATCHD, scratch

# `-P` keeps a clone's own modules off the path.
CHECK = [MEMWATCHD[0], "-P", *MEMWATCHD[1:], "check"]


def cpu_of_children():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(command, clone, folder):
    """Return the seconds of wall time and of CPU, with that of git, for one run in a new home folder."""
    home = tempfile.mkdtemp(dir=folder)
    environment = os.environ | {"HOME": home, "MEMWATCHD_HOME": f"{home}/state"}
    wall, cpu = time.perf_counter(), cpu_of_children()
    result = subprocess.run(command, cwd=clone, env=environment, capture_output=True, text=True, check=False)
    seconds = time.perf_counter() - wall, cpu_of_children() - cpu
    # Both exit with 1 when they find something, but so does Python when it fails.
    assert result.returncode in (0, 1), (clone, result.stderr)
    assert "Traceback" not in result.stderr, (clone, result.stderr)
    assert "were not checked" not in result.stderr, (clone, result.stderr)
    return seconds


def compare(peer, clone, folder, rounds):
    """Return our median wall and CPU times, and the peer's. The two take turns."""
    runs = [(*measure(CHECK, clone, folder), *measure(peer, clone, folder)) for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*runs, strict=True)]


parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("peer", type=shlex.split, help="the other linter's command")
parser.add_argument("clones", type=Path, nargs="+", help="checked-out repositories, with their history")
parser.add_argument("--rounds", type=int, default=5)
arguments = parser.parse_args()

wall_ratios, cpu_ratios = [], []
with scratch() as folder:
    for clone in arguments.clones:
        wall, cpu, peer_wall, peer_cpu = compare(arguments.peer, clone, folder, arguments.rounds)
        wall_ratios.append(wall / peer_wall)
        cpu_ratios.append(cpu / peer_cpu)
        print(
            f"{clone.name:42} wall {wall:5.2f} s / {peer_wall:5.2f} s = {wall_ratios[-1]:4.2f}   "
            f"CPU {cpu:5.2f} s / {peer_cpu:5.2f} s = {cpu_ratios[-1]:4.2f}",
            flush=True,
        )
print(f"Median ratio: wall {statistics.median(wall_ratios):.2f}, CPU {statistics.median(cpu_ratios):.2f}")
