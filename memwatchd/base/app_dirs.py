"""The per-user folders that hold settings, state and logs, and how our own files are written."""

import os
import sys
import time
from pathlib import Path
from typing import NamedTuple

# On Windows, 0o700 grants only the owner, and what an Administrator terminal creates is not the person's.
# Any other mode inherits the access of the profile folder, which is private already.
FOLDER_MODE = 0o777 if sys.platform == "win32" else 0o700
PERSONAL_FILE = "personal.md"
_REPLACE_ATTEMPTS = 40 if sys.platform == "win32" else 1


class AppDirs(NamedTuple):
    """Our own folders, and the files in them that several parts use."""

    config: Path
    state: Path
    logs: Path

    @property
    def settings_file(self) -> Path:
        return self.config / "config.toml"

    @property
    def personal_file(self) -> Path:
        """The person's own memory, in the real settings folder."""
        return Path(os.path.realpath(self.config), PERSONAL_FILE)

    @property
    def registry_file(self) -> Path:
        return self.state / "projects.json"

    @property
    def spare_registry_file(self) -> Path:
        return self.state / "projects.spare.json"

    @property
    def client_memory_file(self) -> Path:
        return self.state / "client-memory.json"

    @property
    def log_file(self) -> Path:
        return self.logs / "memwatchd.log"

    def cache_file(self, root: Path | str, suffix: str) -> Path:
        return self.state / "cache" / f"{name_for(root)}.{suffix}"

    def drop_cached_text(self) -> None:
        """Delete the cached files that can quote a note. What is still needed is made again."""
        for suffix in ("rules", "briefing", "check", "stale"):
            for path in self.state.glob(f"cache/*.{suffix}"):
                path.unlink(missing_ok=True)

    def create(self) -> None:
        for folder in (self.state, self.logs):
            folder.mkdir(mode=FOLDER_MODE, parents=True, exist_ok=True)


def find_app_dirs() -> AppDirs:
    """Return the platform's folders for this user, or else the one that MEMWATCHD_HOME names."""
    if home := os.environ.get("MEMWATCHD_HOME"):
        folder = Path(home).expanduser().absolute()
        return AppDirs(folder, folder, folder)
    from platformdirs import PlatformDirs  # A hook that is told its folders never loads this.

    folders = PlatformDirs("memwatchd", appauthor=False)
    return AppDirs(folders.user_config_path, folders.user_state_path, folders.user_log_path)


def is_store_app(dirs: AppDirs) -> bool:
    """Return whether we run inside a Microsoft Store app, whose registry writes nobody else sees."""
    state, python = (str(path).lower().replace("/", "\\") for path in (dirs.state.resolve(), sys.base_prefix))
    is_redirected = "\\localcache\\" in state.partition("\\packages\\")[2]
    return is_redirected or "\\windowsapps\\pythonsoftwarefoundation.python." in python


def name_for(root: Path | str) -> str:
    """Return a short file name for a project. Search indexes are stored under it, so it cannot change."""
    return f"{int.from_bytes(os.fsencode(root)) % (2**89 - 31):x}"


def private(path: str, flags: int) -> int:
    """Open a file that only its owner may read, as the `opener` of `open`."""
    return os.open(path, flags, 0o600)


def replace_text(path: Path, text: str, *, durable: bool = True) -> None:
    """Write one of our own files, which only its owner may read, in one step."""
    replace_bytes(path, text.encode(), durable=durable)


def replace_bytes(path: Path, data: bytes, *, mode: int = 0o600, durable: bool = True) -> None:
    """Write a file so that a reader sees the old content or the new, never a part. Not for memory files."""
    draft = path.with_name(f".memwatchd-{os.urandom(6).hex()}")
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(data)
            file.flush()
            if durable:
                os.fsync(file.fileno())
        replace_file(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def replace_file(source: Path, target: Path) -> None:
    """Rename over `target`. Windows refuses while anyone reads either file, so it gets 2 s to finish."""
    for attempts_left in reversed(range(_REPLACE_ATTEMPTS)):
        try:
            source.replace(target)
            return
        except PermissionError:
            if not attempts_left:
                raise
            time.sleep(0.05)
