#!/bin/bash
# Run a Windows program under Wine on "Chinese Windows 10", with no network, and end all of it.
#   wine.sh SCRATCH PROGRAM ARGUMENT...
set -euo pipefail
scratch=$1
shift
export WINEPREFIX=$scratch/prefix WINEDEBUG=-all WINEDLLOVERRIDES='mscoree,mshtml,winemenubuilder.exe,winedbg.exe='

# Python will not start with its output in a file, hence the pipe.
windows() {
    LOCPATH=$scratch/locales LC_ALL=zh_CN.UTF-8 unshare -npf --mount-proc --kill-child \
        sh -c 'ip link set lo up; wine "$@"; status=$?; wineserver -k; exit $status' - "$@" </dev/null 2>&1 | cat
}

if [ ! -d "$WINEPREFIX" ]; then
    mkdir -p "$scratch/locales"
    localedef -i zh_CN -f UTF-8 "$scratch/locales/zh_CN.UTF-8"
    windows winecfg -v win10
fi
windows "$@"
