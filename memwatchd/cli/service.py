# ruff: noqa  # MOVED
from memwatchd.daemon import service as login
from memwatchd.cli.setup import setup as setup
from memwatchd.cli.setup import uninstall as uninstall
