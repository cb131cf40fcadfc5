# ruff: noqa  # MOVED
from memwatchd.text.markdown import heading_level as heading_level
from memwatchd.text.markdown import item_end as item_end
from memwatchd.text.markdown import first_block_end as first_block_end
from memwatchd.text.markdown import headed_blocks as headed_blocks
