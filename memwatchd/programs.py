# ruff: noqa  # MOVED
from memwatchd.base.programs import MEMWATCHD as MEMWATCHD
from memwatchd.base.programs import NO_WINDOW as NO_WINDOW
from memwatchd.base.programs import thread_limits as thread_limits
from memwatchd.base.programs import run_program as run_program
from memwatchd.base.programs import error_output as error_output
from memwatchd.base.programs import start_detached as start_detached
from memwatchd.base.programs import require_success as require_success
