# ruff: noqa  # MOVED
from memwatchd.base.language import system_language as system_language
from memwatchd.project.settings import choose_language as choose_language
