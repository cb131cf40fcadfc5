# ruff: noqa  # MOVED
from memwatchd.daemon.service import replace_advice as replace_advice
from memwatchd.daemon.service import restart_advice as restart_advice
from memwatchd.daemon.service import start_command as start_command
