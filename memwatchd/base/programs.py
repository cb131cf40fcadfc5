"""Run other programs, and ourselves."""

import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from memwatchd.base.errors import Error
from memwatchd.base.messages import _

# Without -P, Python would import whatever the working folder, an untrusted repository, holds.
MEMWATCHD = (sys.executable, "-P", "-m", "memwatchd")

if sys.platform == "win32":
    NO_WINDOW = subprocess.CREATE_NO_WINDOW
    os.environ["NODEFAULTCURRENTDIRECTORYINEXEPATH"] = "1"  # For the same reason: a git.exe there.
else:
    NO_WINDOW = 0


def run_program(
    command: Sequence[str | Path],
    *,
    timeout: float = 30,
    env: Mapping[str, str] | None = None,
    cwd: Path | None = None,
    stdin: bytes = b"",
) -> "subprocess.CompletedProcess[bytes]":
    """Run a program with no shell and no console window, and capture what it prints."""
    return subprocess.run(
        command,
        input=stdin,
        capture_output=True,
        check=False,
        timeout=timeout,
        env=env,
        cwd=cwd,
        creationflags=NO_WINDOW,
    )


def error_output(done: "subprocess.CompletedProcess[bytes]") -> str:
    """Return what a program that failed had to say, on one line."""
    output = done.stderr or done.stdout
    try:
        text = output.decode()
    except UnicodeDecodeError:  # Windows' own programs write in the console's code page.
        text = output.decode("oem" if sys.platform == "win32" else "utf-8", errors="replace")
    return " ".join(text.split()) or _("exit status {returncode}", returncode=done.returncode)


def start_detached(
    command: Sequence[str], *, cwd: Path, env: Mapping[str, str] | None = None, outlive_terminal: bool = False
) -> "subprocess.Popen[bytes]":
    """Start a program that has no console and shares none of our streams."""
    quiet = subprocess.DEVNULL
    return subprocess.Popen(
        command,
        stdin=quiet,
        stdout=quiet,
        stderr=quiet,
        cwd=cwd,
        env=env,
        creationflags=NO_WINDOW,
        start_new_session=outlive_terminal,
    )


def require_success(*command: str | Path) -> None:
    """Run a program, and raise `Error` with its output if it fails."""
    done = run_program(command, timeout=120)
    if done.returncode:
        raise Error(
            _("`{command}` failed: {reason}", command=" ".join(map(str, command)), reason=error_output(done))
        )
