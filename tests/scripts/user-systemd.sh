#!/bin/bash
# As root: run COMMAND as `nobody` beside a private systemd user manager, then end all of it.
# Running it again with the same SCRATCH is a new login.
#   user-systemd.sh SCRATCH COMMAND...
set -eu
scratch=$1
shift
case ${STAGE:-outside} in
outside)
    mkdir -p "$scratch"/{home,run,cgroup}
    chown nobody "$scratch"/{home,run}
    chmod 700 "$scratch/run"
    STAGE=cgroup exec unshare --mount bash "$0" "$scratch" "$@"
    ;;
cgroup)
    mount -t cgroup2 none "$scratch/cgroup"
    group=$scratch/cgroup/memwatchd-test-$$
    mkdir "$group"
    chown -R nobody "$group"
    trap 'find "$group" -depth -type d -delete' EXIT
    (
        echo $BASHPID >"$group/cgroup.procs"
        STAGE=session exec unshare -Cmnpf --mount-proc --kill-child bash "$0" "$scratch" "$@"
    )
    ;;
session)
    mount -t cgroup2 none /sys/fs/cgroup
    mount -t tmpfs none /run
    mkdir -p /run/systemd/{system,unit-root}
    cd "$scratch/home"
    user=(setpriv --reuid=65534 --regid=65534 --clear-groups env -i PATH=/usr/bin:/bin LANG=C.UTF-8
        "HOME=$scratch/home" "XDG_RUNTIME_DIR=$scratch/run")
    "${user[@]}" /lib/systemd/systemd --user --log-target=console &>"$scratch/manager.log" &
    for _ in $(seq 300); do
        "${user[@]}" systemctl --user is-system-running --quiet --wait 2>/dev/null && break
        sleep 0.1
    done
    "${user[@]}" "$@"
    ;;
esac
