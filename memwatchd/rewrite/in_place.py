# ruff: noqa  # MOVED
from memwatchd.store.rewrite.held import InPlace as InPlace
from memwatchd.store.rewrite.held import padding as padding
from memwatchd.store.rewrite.held import progress as progress
