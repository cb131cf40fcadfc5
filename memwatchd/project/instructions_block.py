# ruff: noqa  # MOVED
from memwatchd.project.pointers import BLOCK_BEGIN as BEGIN
from memwatchd.project.pointers import BLOCK_END as END
from memwatchd.project.pointers import find_block as find_block
from memwatchd.project.pointers import without_block as without_block
