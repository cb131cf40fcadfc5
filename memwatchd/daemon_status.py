# ruff: noqa  # MOVED
from memwatchd.base.daemon_status import AlreadyRunning as AlreadyRunning
from memwatchd.base.daemon_status import ProjectReport as ProjectReport
from memwatchd.base.daemon_status import Report as Report
from memwatchd.base.daemon_status import is_running as is_running
from memwatchd.base.daemon_status import is_stalled as is_stalled
from memwatchd.base.daemon_status import read_report as read_report
from memwatchd.base.daemon_status import request_stop as request_stop
from memwatchd.base.daemon_status import seems_to_guard as seems_to_guard
from memwatchd.base.daemon_status import sole_daemon as sole_daemon
