"""The portable tests and the Windows ones, on Windows Python under Wine."""

import os
import re
import shutil

import pytest
from support import CHECKOUT, SCRIPTS, UV, linux_only, missing, need, run

pytestmark = [linux_only, pytest.mark.slow]

GROUPS = {
    "running": "system/test_windows.py base/test_choice.py daemon cli/doctor project",
    "files": "cli/test_*.py store memory text/encoding/test_encoding.py guard text/test_display.py",
    "agent": "hooks notes clients/test_connect_claude.py",
}
# Others may skip there, for want of git or the model. These may not. A name stands for all that begin so.
MUST_PASS = {
    "running": """
        base/test_choice.py::test_without_them_windows_has_a_display_language
        daemon/test_daemon.py::test_it_repairs_what_happened_while_it_was_off_and_what_happens_now
        daemon/test_daemon.py::test_it_catches_saves_new_folders_and_a_recreated_memory_folder
        daemon/test_daemon.py::test_half_a_line_is_not_repaired
        daemon/test_daemon.py::test_of_many_daemons_one_stays
        daemon/test_schedule.py::test_jobs_run_whatever_the_time_zone_is_called
        daemon/test_watching.py::test_events_come_again_after_a_thread_of_watchdog_crashes
        system/test_windows.py::
    """,
    "files": """
        cli/test_check_and_fix.py::test_a_healthy_file_is_not_touched
        cli/test_check_and_fix.py::test_check_reports_and_fix_repairs
        guard/test_pass.py::test_a_large_file_that_is_wiped_is_reported_at_once
        guard/test_redact.py::test_a_private_key_leaves_the_audit_log
        memory/test_outline.py::
        store/test_crashes.py::test_a_file_that_is_open_for_writing_waits[usual]
        store/test_crashes.py::test_a_torn_write_is_completed
        store/test_undo.py::test_undo_walks_back_and_can_itself_be_undone
        text/encoding/test_encoding.py::
    """,
    "agent": """
        clients/test_connect_claude.py::test_twice_changes_nothing_and_disconnect_restores
        hooks/test_hooks.py::TestGate::test_it_lists_exactly_what_is_unread
        hooks/test_rules.py::TestDenying::test_the_denial_gives_the_entry_and_its_place
        notes/test_notebook.py::test_each_kind_goes_to_its_file_readably
        notes/test_notebook.py::test_forget_removes_only_that_entry_and_can_be_undone
    """,
}
FOR_WINDOWS = ["--python-platform", "windows", "--python-version", "3.11", "--compile-bytecode"]
# Wine 8 lacks a function that numpy 2 calls, and a library that the MCP SDK loads.
REQUIREMENTS = ["pytest", "hypothesis", "psutil", "pytest-timeout", "pytest-rerunfailures", "numpy<2"]
# Wine grants no oplocks, so a test's own write is refused if it meets the daemon's, and now and then Wine
# fails to start a process. Only those errors get a second try. A failed assertion never does.
RETRY = ["--reruns=1", "--only-rerun=^PermissionError", "--only-rerun=^OSError"]
PYTEST = ["-m", "pytest", "-v", "--tb=short", "--timeout=900", *RETRY]


@pytest.mark.timeout(3000)
@pytest.mark.parametrize("group", GROUPS)
def test_under_wine(tmp_path, wheel, group):
    need("wine", "localedef", "unshare", "ip")
    if os.geteuid() or not os.environ.get("MEMWATCHD_TEST_WINDOWS_PYTHON"):
        missing("needs root, and MEMWATCHD_TEST_WINDOWS_PYTHON naming a folder with Windows Python 3.11")
    scratch = tmp_path / "wine"
    python = shutil.copytree(os.environ["MEMWATCHD_TEST_WINDOWS_PYTHON"], scratch / "python")
    tests = shutil.copytree(CHECKOUT / "tests", scratch / "tests")
    paths = [path.relative_to(tests) for pattern in GROUPS[group].split() for path in tests.glob(pattern)]
    command = [python / "python.exe", *PYTEST, *paths]
    # Without CI, the tests that need git or the model skip: this Windows has neither, nor a network.
    environment = os.environ | {"CI": "", "MEMWATCHD_TEST_DISPOSABLE": "1", "HF_HUB_OFFLINE": "1"}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    try:
        run(
            *UV,
            "pip",
            "install",
            "--target",
            python / "Lib/site-packages",
            *FOR_WINDOWS,
            wheel,
            *REQUIREMENTS,
        )
        output = run("bash", SCRIPTS / "wine.sh", scratch, *command, cwd=tests, env=environment, timeout=2400)
    finally:
        shutil.rmtree(scratch)  # Nearly a gigabyte.
    results = re.findall(r"(?m)^(\S+::.*?) (PASSED|SKIPPED|XFAIL)\b", output)
    for name in MUST_PASS[group].split():
        assert {result for test, result in results if test.startswith(name)} == {"PASSED"}, name
