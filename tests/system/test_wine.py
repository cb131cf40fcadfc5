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
FOR_WINDOWS = ["--python-platform", "windows", "--python-version", "3.11", "--compile-bytecode"]
# Wine 8 lacks a function that numpy 2 calls, and a library that the MCP SDK loads.
REQUIREMENTS = ["pytest", "hypothesis", "psutil", "pytest-timeout", "numpy<2"]
PYTEST = ["-m", "pytest", "-q", "-rfEp", "--tb=short", "--timeout=900", "-k", "not TestServer"]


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
    assert int(re.search(r"(\d+) passed", output)[1]) > 10
