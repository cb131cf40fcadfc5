# ruff: noqa  # MOVED
from memwatchd.text.secrets.values import is_hex as is_hex
from memwatchd.text.secrets.values import is_scrambled as is_scrambled
