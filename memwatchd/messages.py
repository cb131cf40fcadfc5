# ruff: noqa  # MOVED
from memwatchd.base.messages import Message as Message
from memwatchd.base.messages import _ as _
from memwatchd.base.messages import compose as compose
from memwatchd.base.messages import join as join
from memwatchd.base.messages import labelled as labelled
from memwatchd.base.messages import pack as pack
from memwatchd.base.messages import unpack as unpack
