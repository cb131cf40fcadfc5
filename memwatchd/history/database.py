# ruff: noqa  # MOVED
from memwatchd.store.database import Database as Database
from memwatchd.store.database import open_database as open_database
from memwatchd.store.database import to_path as to_path
from memwatchd.store.database import transaction as transaction
from memwatchd.store.database import schema_lock as creating
