# ruff: noqa  # MOVED
from memwatchd.clients.connect import all_setups as all_setups
from memwatchd.clients.connect import is_installed as is_installed
from memwatchd.clients.connect import load_setup as load_setup
