"""The command lines of the hooks that a team commits. They name no path of one machine.

Each runs the first `memwatchd` on the PATH, or else the one that uv and pipx put in `~/.local/bin`. It passes
over any that lies in a project, leaves the clone's folder, and empties PYTHONPATH, so that nothing of the
clone's is run. Unless memwatchd succeeds it prints nothing, and it always exits 0.
"""

from pathlib import Path

from memwatchd.clients import Client
from memwatchd.clients.common import HOOK_MODULE, MAX_SETTINGS_BYTES
from memwatchd.project.folders import read_head
from memwatchd.project.names import PROJECT_FILE

# `d` climbs from a folder on the PATH. It ends up empty only for an absolute one that is in no project.
_POSIX = (
    "cd /; IFS=:; for b in $PATH ~/.local/bin; do d=$b; "
    f'until [ -e "$d/{PROJECT_FILE}" ] || [ "$d" = "${{d%/*}}" ]; do d=${{d%/*}}; done; '
    '[ -z "$d" ] && [ -x "$b/memwatchd" ] && '
    '{ o=$(PYTHONPATH= "$b/memwatchd" hook CLIENT) && printf %s "$o"; exit; }; done'
)
_POWERSHELL = (
    "try { cd ~; $env:PYTHONPATH = $null; "
    "foreach ($c in Get-Command memwatchd, .local/bin/memwatchd -All -Type Application -ErrorAction Ignore) "
    f"{{ $d = $c.Source; while ($d -and !(Test-Path -LiteralPath ($d + '/{PROJECT_FILE}'))) "
    "{ $d = [IO.Path]::GetDirectoryName($d) }; "
    "if (!$d) { $o = & $c.Source hook CLIENT; if (!$LASTEXITCODE) { $o }; break } } } catch {}; exit 0"
)
# cmd looks for a bare name in the working folder first, and has no way to pass over a part of the PATH.
_CMD = (
    r'C:\Windows\System32\cmd.exe /d /c "set PYTHONPATH=& cd /d %USERPROFILE% && '
    r'.local\bin\memwatchd.exe hook CLIENT & exit 0"'
)
MARK = "$b/memwatchd"
"""This tells our committed hooks from the team's others. JSON leaves it as it is."""


def posix_line(client_name: str) -> str:
    """Return the line for any POSIX system and for Git Bash, whatever the person's own shell is."""
    return f"/bin/sh -c '{_POSIX.replace('CLIENT', client_name)}'; exit 0"


def powershell_line(client_name: str) -> str:
    """Return the line for PowerShell."""
    return _POWERSHELL.replace("CLIENT", client_name)


def windows_line(client_name: str) -> str:
    """Return a line for cmd and PowerShell alike. It looks only in the user's `.local\\bin`."""
    return _CMD.replace("CLIENT", client_name)


def has_committed_hooks(client: Client, root: Path) -> bool:
    """Return whether `init --team` has written hooks for a client in a project."""
    hooks = client.committed_hooks
    return hooks is not None and MARK.encode() in read_head(root / hooks.name, MAX_SETTINGS_BYTES)


def has_users_hooks(client: Client) -> bool:
    """Return whether `connect` has given a client the person's own hooks."""
    hooks = client.committed_hooks
    return hooks is not None and HOOK_MODULE.encode() in read_head(hooks.users_file(), MAX_SETTINGS_BYTES)
