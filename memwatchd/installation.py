# ruff: noqa  # MOVED
from memwatchd.base.installation import FOLDER_VARIABLES as FOLDER_VARIABLES
from memwatchd.base.installation import carried_variables as carried_variables
from memwatchd.base.installation import require_lasting_environment as require_lasting_environment
