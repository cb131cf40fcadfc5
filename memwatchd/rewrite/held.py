# ruff: noqa  # MOVED
from memwatchd.store.rewrite.held import MAX_BYTES as MAX_BYTES
from memwatchd.store.rewrite.held import QUIET_SECONDS as QUIET_SECONDS
from memwatchd.store.rewrite.held import CannotHold as CannotHold
from memwatchd.store.rewrite.held import FileContent as Content
from memwatchd.store.rewrite.held import Held as Held
from memwatchd.store.rewrite.held import HoldPolicy as HoldPolicy
from memwatchd.store.rewrite.held import seconds_until_quiet as seconds_until_quiet
from memwatchd.store.rewrite.held import sync as sync
