# ruff: noqa  # MOVED
from memwatchd.daemon.service import install as install
from memwatchd.daemon.service import restart as restart
from memwatchd.daemon.service import start as start
from memwatchd.daemon.service import stop as stop
from memwatchd.daemon.service import uninstall as uninstall
from memwatchd.daemon.login_entries import login_entry as login_entry
