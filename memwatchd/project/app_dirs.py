# ruff: noqa  # MOVED
from memwatchd.base.app_dirs import FOLDER_MODE as FOLDER_MODE
from memwatchd.base.app_dirs import AppDirs as AppDirs
from memwatchd.base.app_dirs import find_app_dirs as find_app_dirs
from memwatchd.base.app_dirs import is_store_app as is_store_app
from memwatchd.base.app_dirs import name_for as name_for
from memwatchd.base.app_dirs import private as private
from memwatchd.base.app_dirs import replace_text as replace_text
from memwatchd.base.app_dirs import replace_file as replace_file
