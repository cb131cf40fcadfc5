"""`memwatchd view` writes one HTML file that holds all that it needs. This module says where that goes."""

import os
import re
from pathlib import Path
from subprocess import TimeoutExpired

from memwatchd.base.app_dirs import FOLDER_MODE, AppDirs, replace_text
from memwatchd.base.errors import Error, describe
from memwatchd.base.findings import key_of
from memwatchd.base.messages import _
from memwatchd.base.programs import run_program
from memwatchd.project.git import find_repository
from memwatchd.project.locate import real_path
from memwatchd.project.names import MARKDOWN_SUFFIXES

_FOLDER_IN_SNAP = "memwatchd-pages"


def default_page_path(dirs: AppDirs, root: Path | None) -> Path:
    """Return where a project's page goes. It is the same each time, so that an open tab can be reloaded."""
    folder = _folder_for_snap_browser() or real_path(dirs.state) / "pages"
    folder.mkdir(mode=FOLDER_MODE, exist_ok=True)
    name = key_of(str(root)) if root else "projects"
    return folder / f"{name}.html"


def require_safe_path(path: Path, root: Path | None) -> None:
    """Raise `Error` if a page there would destroy something, or go where a cloned repository has chosen."""
    if path.suffix.lower() in MARKDOWN_SUFFIXES:
        message = _("{path} is a Markdown file's name, so the page was not written. End the name in .html.")
        raise Error(message.format(path=path))
    if path.is_symlink() or (path.exists() and not path.is_file()):
        message = _("{path} is a link or a special file, so the page was not written. Choose another name.")
        raise Error(message.format(path=path))
    for folder in path.absolute().parents:
        if folder.is_symlink() and _is_in_a_project(folder, root):
            message = _(
                "{folder} is a link in a project, so the page was not written. Choose another folder."
            )
            raise Error(message.format(folder=folder))


def save_page(path: Path, page: str) -> None:
    """Write a page that only its owner can read."""
    try:
        replace_text(path, page)
    except OSError as error:
        message = _("The page was not written to {path}: {reason}.", path=path, reason=describe(error))
        raise Error(message) from error


def delete_pages(dirs: AppDirs) -> None:
    """Delete every page in the default places."""
    in_snaps = Path.home().glob(f"snap/*/common/{_FOLDER_IN_SNAP}/*.html")
    for page in (*dirs.state.glob("pages/*"), *in_snaps):
        page.unlink(missing_ok=True)


def _folder_for_snap_browser() -> Path | None:
    """Return a folder of the default browser's own, if it is a snap, as Ubuntu's Firefox is.

    A snap cannot read hidden folders, and the state folder is in one.
    """
    snaps = Path.home() / "snap"
    if os.environ.get("BROWSER") or not snaps.is_dir():
        return None
    try:
        desktop_entry = run_program(["xdg-settings", "get", "default-web-browser"], timeout=5).stdout
    except (OSError, TimeoutExpired):
        return None
    match = re.fullmatch(r"(?P<snap>[a-z0-9-]+)_[\w-]+\.desktop", os.fsdecode(desktop_entry).strip())
    if match is None:
        return None
    own_folder = snaps / match["snap"] / "common"
    return own_folder / _FOLDER_IN_SNAP if os.path.isdir(own_folder) else None


def _is_in_a_project(link: Path, root: Path | None) -> bool:
    """Return whether a link lies in this project, or in any repository but that of the home folder."""
    folder = real_path(link.parent)
    if root and folder.is_relative_to(root):
        return True
    repository = find_repository(folder)
    return repository is not None and repository.top != Path.home().resolve()
