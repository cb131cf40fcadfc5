"""The entry that starts the daemon at login: a systemd unit, a launchd agent, or a Windows Run value."""

import os
import plistlib
import re
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Protocol

from memwatchd.base.app_dirs import AppDirs, is_store_app
from memwatchd.base.daemon_status import request_stop
from memwatchd.base.errors import Error
from memwatchd.base.installation import carried_variables
from memwatchd.base.messages import _
from memwatchd.base.programs import MEMWATCHD, require_success, run_program, start_detached

if sys.platform == "win32":
    import winreg

    from memwatchd.base.desktop import WINDOWS_APP_KEY

_SYSTEM_FOLDERS = ("/usr/local/bin", "/usr/bin", "/bin", "/usr/sbin", "/sbin")


class LoginEntry(Protocol):
    """What the three ways of starting at login have in common."""

    @property
    def place(self) -> str:
        """Return the file or registry value that holds the entry."""

    def unavailable(self) -> str | None:
        """Return why this machine cannot have an entry, or None if it can."""

    def wanted(self) -> str:
        """Return the text of an entry that starts this copy of memwatchd."""

    def installed(self) -> str | None:
        """Return the text of the entry that is there now, if any."""

    def is_enabled(self) -> bool:
        """Return False if the person has turned the entry off."""

    def write(self) -> None:
        """Install the wanted entry, and turn it on."""

    def remove(self) -> None:
        """Delete the installed entry."""

    def start(self) -> None:
        """Start the daemon as a login would."""

    def stop(self) -> None:
        """Stop the service if it is running."""


def login_entry(dirs: AppDirs) -> LoginEntry:
    """Return this system's kind of entry, whether or not it is installed."""
    entry: LoginEntry
    if sys.platform == "win32":
        entry = RunEntry(dirs)
    elif sys.platform == "darwin":
        entry = LaunchAgent(dirs)
    else:
        entry = SystemdUnit(dirs)
    return entry


def _template(name: str) -> Path:
    """Find a file of `systemd/` or `launchd/`: a wheel has it inside the package, a checkout beside it."""
    package = Path(__file__).parent.parent
    return package / name if (package / name).exists() else package.parent / name


def _service_variables(dirs: AppDirs) -> dict[str, str]:
    """Return the service's environment. It must find this terminal's git, and not, say, Apple's stub."""
    variables = carried_variables(dirs)
    git = shutil.which("git")
    if git and os.path.isabs(git):
        variables["PATH"] = os.pathsep.join(dict.fromkeys([os.path.dirname(git), *_SYSTEM_FOLDERS]))
    return variables


def _read_if_present(path: Path) -> str | None:
    return path.read_text(encoding="utf-8", errors="replace") if path.exists() else None


# Linux

_UNIT = "memwatchd.service"
_SYSTEMCTL = ("systemctl", "--user")


class SystemdUnit:
    """A systemd user unit, which systemd restarts when it fails or freezes."""

    def __init__(self, dirs: AppDirs) -> None:
        self._dirs = dirs
        config = os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config"
        self._path = Path(config, "systemd", "user", _UNIT)

    @property
    def place(self) -> str:
        return str(self._path)

    def unavailable(self) -> str | None:
        if shutil.which("systemctl") and run_program([*_SYSTEMCTL, "show-environment"]).returncode == 0:
            return None
        return _(
            "There is no systemd user session here, so the daemon will not start by itself after a "
            "restart. To have it do so, put `memwatchd run >/dev/null 2>&1 &` in your shell profile."
        )

    def wanted(self) -> str:
        command = " ".join(_quote_for_unit(word) for word in (*MEMWATCHD, "run"))
        lines = [f"ExecStart={command}"]
        for name, value in _service_variables(self._dirs).items():
            lines.append("Environment=" + _quote_for_unit(f"{name}={value}"))
        template = _template(f"systemd/{_UNIT}").read_text(encoding="utf-8")
        return re.sub(r"(?m)^ExecStart=.*", lambda _: "\n".join(lines), template)

    def installed(self) -> str | None:
        return _read_if_present(self._path)

    def is_enabled(self) -> bool:
        return run_program([*_SYSTEMCTL, "is-enabled", _UNIT]).returncode == 0

    def write(self) -> None:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        self._path.write_text(self.wanted(), encoding="utf-8")
        require_success(*_SYSTEMCTL, "daemon-reload")
        require_success(*_SYSTEMCTL, "enable", _UNIT)

    def remove(self) -> None:
        # What `systemctl disable` does, but this works with no session too.
        (self._path.parent / "default.target.wants" / _UNIT).unlink(missing_ok=True)
        self._path.unlink()
        if not self.unavailable():
            require_success(*_SYSTEMCTL, "daemon-reload")
            run_program([*_SYSTEMCTL, "reset-failed", _UNIT])

    def start(self) -> None:
        require_success(*_SYSTEMCTL, "start", _UNIT)

    def stop(self) -> None:
        if not self.unavailable():
            run_program([*_SYSTEMCTL, "stop", _UNIT], timeout=120)


def _quote_for_unit(word: str) -> str:
    escaped = word.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n").replace("%", "%%")
    return f'"{escaped}"'


# macOS. The tests run it on Linux too.

if sys.platform != "win32":
    _LABEL = "local.memwatchd"
    _UNLOAD_SECONDS = 20

    class LaunchAgent:
        """A launchd agent, which launchd restarts when it fails."""

        def __init__(self, dirs: AppDirs) -> None:
            self._dirs = dirs
            self._path = Path.home() / "Library" / "LaunchAgents" / f"{_LABEL}.plist"
            self._domain = f"gui/{os.getuid()}"
            self._target = f"{self._domain}/{_LABEL}"

        @property
        def place(self) -> str:
            return str(self._path)

        def unavailable(self) -> str | None:
            if _launchctl_succeeds("print", self._domain):
                return None
            return _(
                "You are not logged in to this Mac's desktop, so launchd has no session to start "
                "memwatchd in. Run `memwatchd service install` from the desktop, or `memwatchd run` "
                "here."
            )

        def wanted(self) -> str:
            agent = plistlib.loads(_template(f"launchd/{_LABEL}.plist").read_bytes())
            agent["ProgramArguments"] = [*MEMWATCHD, "run"]
            agent["EnvironmentVariables"] = _service_variables(self._dirs)
            agent["StandardErrorPath"] = str(self._dirs.logs / "crash.txt")
            return plistlib.dumps(agent).decode()

        def installed(self) -> str | None:
            return _read_if_present(self._path)

        def is_enabled(self) -> bool:
            listed = run_program(["launchctl", "print-disabled", self._domain]).stdout.decode(
                errors="replace"
            )
            return not any(f'"{_LABEL}" => {word}' in listed for word in ("disabled", "true"))

        def write(self) -> None:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._path.write_text(self.wanted(), encoding="utf-8")
            self._path.chmod(0o644)  # launchd refuses a file that others can write.
            require_success("launchctl", "enable", self._target)

        def remove(self) -> None:
            self._path.unlink()

        def start(self) -> None:
            if _launchctl_succeeds("print", self._target):
                require_success("launchctl", "kickstart", self._target)
            elif not _launchctl_succeeds("bootstrap", self._domain, self._path):
                time.sleep(2)  # It can fail for a moment after a bootout.
                require_success("launchctl", "bootstrap", self._domain, self._path)

        def stop(self) -> None:
            _launchctl_succeeds("bootout", self._target)
            deadline = time.monotonic() + _UNLOAD_SECONDS
            while _launchctl_succeeds("print", self._target) and time.monotonic() < deadline:
                time.sleep(0.2)

    def _launchctl_succeeds(*arguments: str | Path) -> bool:
        return run_program(["launchctl", *arguments]).returncode == 0


# Windows

if sys.platform == "win32":
    _RUN_KEY = r"Software\Microsoft\Windows\CurrentVersion\Run"
    # Task Manager turns a startup program off by making the first byte of its value here odd.
    _APPROVED_KEY = r"Software\Microsoft\Windows\CurrentVersion\Explorer\StartupApproved\Run"
    _NAME = "memwatchd"
    _MAX_COMMAND = 260

    class RunEntry:
        """A Run value in the registry, which launches the supervisor without a console."""

        def __init__(self, dirs: AppDirs) -> None:
            self._dirs = dirs
            self._python = str(Path(sys.executable).with_name("pythonw.exe"))
            self._command = [self._python, *MEMWATCHD[1:], "supervise"]
            if os.environ.get("MEMWATCHD_HOME"):
                self._command += ["--home", str(dirs.state)]

        @property
        def place(self) -> str:
            return rf"HKEY_CURRENT_USER\{_RUN_KEY}\{_NAME}"

        def unavailable(self) -> str | None:
            if is_store_app(self._dirs):
                return _(
                    "This Python, or this terminal, is a Microsoft Store app, and Windows ignores what "
                    "those set to start at login. Install memwatchd with a Python from python.org or "
                    "from uv, and run `memwatchd service install` in an ordinary terminal. Until then, "
                    "use `memwatchd run`."
                )
            if not os.path.exists(self._python):
                return _(
                    "{python} is missing, and only it runs without a console. Install memwatchd with "
                    "a full Python. Until then, use `memwatchd run`.",
                    python=self._python,
                )
            return None

        def wanted(self) -> str:
            command = subprocess.list2cmdline(self._command)
            if len(command) > _MAX_COMMAND:
                raise Error(
                    _(
                        "Windows starts no command over {max_command} characters. "
                        "Install under a shorter path.",
                        max_command=_MAX_COMMAND,
                    )
                )
            return command

        def installed(self) -> str | None:
            with suppress(FileNotFoundError), winreg.OpenKey(winreg.HKEY_CURRENT_USER, _RUN_KEY) as key:
                return str(winreg.QueryValueEx(key, _NAME)[0])
            return None

        def is_enabled(self) -> bool:
            with suppress(FileNotFoundError), winreg.OpenKey(winreg.HKEY_CURRENT_USER, _APPROVED_KEY) as key:
                flags, _type = winreg.QueryValueEx(key, _NAME)
                return int(flags[0]) % 2 == 0
            return True

        def write(self) -> None:
            _delete_value(_APPROVED_KEY)
            with winreg.CreateKey(winreg.HKEY_CURRENT_USER, _RUN_KEY) as key:
                winreg.SetValueEx(key, _NAME, 0, winreg.REG_SZ, self.wanted())

        def remove(self) -> None:
            _delete_value(_RUN_KEY)
            _delete_value(_APPROVED_KEY)
            with suppress(FileNotFoundError):
                winreg.DeleteKey(winreg.HKEY_CURRENT_USER, WINDOWS_APP_KEY)

        def start(self) -> None:
            start_detached(self._command, cwd=self._dirs.state)

        def stop(self) -> None:
            request_stop(self._dirs)

    def _delete_value(key_path: str) -> None:
        with (
            suppress(FileNotFoundError),
            winreg.OpenKey(winreg.HKEY_CURRENT_USER, key_path, 0, winreg.KEY_SET_VALUE) as key,
        ):
            winreg.DeleteValue(key, _NAME)
