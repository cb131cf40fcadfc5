# ruff: noqa  # MOVED
from memwatchd.notes.index import index_path as index_path
from memwatchd.notes.queries import address_file as address_file
from memwatchd.notes.queries import ask as ask
from memwatchd.notes.queries import request_work as request_work
from memwatchd.notes.queries import requests_folder as requests_folder
