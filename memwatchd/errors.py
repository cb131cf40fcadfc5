# ruff: noqa  # MOVED
from memwatchd.base.errors import Error as Error
from memwatchd.base.errors import SettingsError as SettingsError
from memwatchd.base.errors import Refused as Refused
from memwatchd.base.errors import Busy as Busy
from memwatchd.base.errors import TooLarge as TooLarge
from memwatchd.base.errors import is_expected as is_expected
from memwatchd.base.errors import describe_fault as describe_fault
from memwatchd.base.errors import describe as describe
