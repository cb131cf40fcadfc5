"""Name the driver in a repository's local settings, which a clone neither carries nor can change.

`info/attributes` has a block for each project. The blocks come first, so a person's own lines win.
They set a macro, because unsetting `merge` itself would also hide what `.gitattributes` says.
A strategy in `.gitattributes` goes before the driver, but one in the global attributes file does not.
"""

import re
import shlex
from collections.abc import Iterable
from pathlib import Path, PurePath
from urllib.parse import quote

from memwatchd.base.app_dirs import replace_bytes
from memwatchd.base.errors import Error, describe
from memwatchd.base.messages import _
from memwatchd.base.programs import MEMWATCHD
from memwatchd.merge.driver import CLEAN, CONFLICTED, RESULT_SUFFIX
from memwatchd.merge.patterns import covered, spared
from memwatchd.project.git import GitFailed, Repository, find_repository
from memwatchd.project.listing import Listing

_SECTION = "merge.memwatchd"
_DRIVER = f"{_SECTION}.driver"
_MACRO = "memwatchd-memory"
_BLOCK = re.compile(
    rb"(?m)^# memwatchd: begin (\S++)\r?\n(?:(?!# memwatchd: ).*+\n|(?!))*+# memwatchd: end\r?$\n?"
)
_OUR_LINE = re.compile(rb"\[attr\]%b .*|.* -?%b" % (_MACRO.encode(), _MACRO.encode()))


def register_driver(listing: Listing) -> bool:
    """Name the driver for a project's memory, and return whether it is in a repository. Raises `Error`."""
    repository = listing.project.repository
    if repository is None:
        return False
    if not _configure(repository):
        raise Error(
            _(
                "The merge driver was not registered, because git could not change {path}.",
                path=repository.common / "config",
            )
        )
    _set_block(repository, listing.project.root, _block(listing, repository))
    return True


def unregister_driver(root: Path, remaining: Iterable[Path]) -> None:
    """Take a project's block away, and with the last block the driver. `remaining` are still registered."""
    repository = find_repository(root)
    # The worktrees of a bare repository are registered one by one, and share a block.
    if repository is None or _place(root) in map(_place, remaining):
        return
    if not _set_block(repository, root, None) and _configured(repository) is not None:
        _config(repository, "--remove-section", _SECTION)


def driver_problem(listing: Listing) -> str | None:
    """Return why the driver would not merge the project's memory, if it would not. `init` mends each."""
    repository = listing.project.repository
    if repository is None:
        return None
    block = _read(repository)[0].get(_key(repository, listing.project.root))
    command = _configured(repository)
    if block is None or command is None:
        return _("The merge driver is not registered, so branches that both add to memory will conflict.")
    if command != driver_command():
        return _("The merge driver is registered for another copy of memwatchd.")
    if block.splitlines() != _block(listing, repository).splitlines():
        return _("The memory files or `.gitattributes` have changed since the merge driver was registered.")
    return None


def driver_command(python: str = MEMWATCHD[0]) -> str:
    """Return the shell command that git runs. Git for Windows has its own `sh`.

    Our side's file is replaced only after the driver has finished. Otherwise git merges the originals.
    """
    driver = shlex.join([PurePath(python).as_posix(), *MEMWATCHD[1:-1], "memwatchd.merge"]).replace("%", "%%")
    result = f'"$2{RESULT_SUFFIX}"'
    accept = f'mv -f {result} "$2"'
    steps = [
        "set -- %O %A %B %L %P %S %X %Y",
        # Before 2.44, git has no labels to give, and leaves their placeholders as they are.
        'case "$7" in %%?) set -- "$1" "$2" "$3" "$4" "$5" base ours theirs;; esac',
        f'{driver} "$@"',
        f"case $? in {CLEAN}) {accept} && exit 0;; {CONFLICTED}) {accept} && exit 1;; esac",
        f"rm -f {result}",
        'git merge-file --marker-size="$4" -L "$7" -L "$6" -L "$8" "$2" "$1" "$3" || exit 1',
    ]
    return "; ".join(steps)


def _configure(repository: Repository) -> bool:
    """Put the driver's command into git's settings, and return whether it is there."""
    command = driver_command()
    try:
        if _configured(repository) == command:
            return True
        return _config(repository, "--replace-all", _DRIVER, command) is not None
    except GitFailed:
        return False


def _config(repository: Repository, *arguments: str) -> bytes | None:
    return repository.run("config", "--local", *arguments)


def _configured(repository: Repository) -> str | None:
    command = _config(repository, "--get", _DRIVER)
    return None if command is None else command.decode(errors="surrogateescape").removesuffix("\n")


def _key(repository: Repository, root: Path) -> bytes:
    """Return the project's place in the repository, which stays the same when the repository moves."""
    return quote("/" + "/".join(root.relative_to(repository.top).parts), errors="surrogateescape").encode()


def _place(root: Path) -> tuple[Path, bytes] | None:
    repository = find_repository(root)
    return (repository.common, _key(repository, root)) if repository else None


def _block(listing: Listing, repository: Repository) -> bytes:
    lines = [
        f"# memwatchd: begin {_key(repository, listing.project.root).decode()}",
        f"[attr]{_MACRO} merge=memwatchd",
        *(f"{pattern} {_MACRO}" for pattern in covered(listing, repository)),
        *(f"{pattern} -{_MACRO}" for pattern in spared(listing, repository)),
        "# memwatchd: end\n",
    ]
    return "\n".join(lines).encode(errors="surrogateescape")


def _attributes_file(repository: Repository) -> Path:
    return (repository.common / "info" / "attributes").resolve()


def _read(repository: Repository) -> tuple[dict[bytes, bytes], bytes]:
    """Return our blocks by their keys, and the person's lines, even those put inside a block."""
    path = _attributes_file(repository)
    data = path.read_bytes() if path.exists() else b""
    blocks = {}

    def take(match: re.Match[bytes]) -> bytes:
        first, *inner, _last = match[0].splitlines()
        blocks[match[1]] = b"\n".join([first, *filter(_OUR_LINE.fullmatch, inner), b"# memwatchd: end\n"])
        return b"".join(line + b"\n" for line in inner if not _OUR_LINE.fullmatch(line))

    return blocks, _BLOCK.sub(take, data)


def _set_block(repository: Repository, root: Path, block: bytes | None) -> bool:
    """Write or remove a project's block, and return whether any block is left."""
    path = _attributes_file(repository)
    key = _key(repository, root)
    try:
        blocks, own = _read(repository)
        if blocks.get(key) != block:
            blocks[key] = block or b""
            # A project inside another sorts after it, and so has the last word on its own files.
            _write(path, b"".join(blocks[name] for name in sorted(blocks)) + own)
    except OSError as error:
        raise Error(
            _(
                "The merge driver's lines in {path} could not be changed: {reason}.",
                path=path,
                reason=describe(error),
            )
        ) from error
    return any(blocks.values())


def _write(path: Path, data: bytes) -> None:
    if not data:
        path.unlink(missing_ok=True)
        return
    path.parent.mkdir(exist_ok=True)
    replace_bytes(path, data, mode=path.stat().st_mode & 0o777 if path.exists() else 0o666)
