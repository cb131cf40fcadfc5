# ruff: noqa  # MOVED
from memwatchd.clients.connect import connect as connect
from memwatchd.clients.connect import disconnect as disconnect
from memwatchd.clients.connect import instruct as instruct
from memwatchd.clients.connect import leave_project as leave_project
from memwatchd.clients.connect import was_connected as was_connected
from memwatchd.clients.settings_entries import is_connected as is_connected
