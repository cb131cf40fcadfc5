# ruff: noqa  # MOVED
from memwatchd.text.encoding import Damage as Damage
from memwatchd.text.encoding import codec_name as codec_name
from memwatchd.text.encoding import decode_as as decode_as
from memwatchd.text.encoding import find_damage as find_damage
from memwatchd.text.encoding import is_healthy as is_healthy
