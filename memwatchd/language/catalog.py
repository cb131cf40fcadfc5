# ruff: noqa  # MOVED
from memwatchd.base.language import load_catalog as load_catalog
from memwatchd.base.language import translate as translate
