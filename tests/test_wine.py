"""The portable tests and the Windows ones, on Windows Python under Wine."""

import os
import re
import shutil

import pytest
from support import CHECKOUT, SCRIPTS, UV, linux_only, missing, need, run

pytestmark = linux_only

REQUIREMENTS = ["pytest", "hypothesis", "psutil", "numpy<2"]  # numpy 2 calls a function that Wine 8 lacks.


@pytest.mark.parametrize(
    "names",
    [
        ("windows", "daemon", "doctor"),
        ("fix", "history", "project", "rewrite", "markers", "properties", "encoding", "console"),
        ("hooks", "briefing", "connect", "notebook", "recall", "rot", "review", "secrets", "mojibake"),
    ],
    ids=["running", "files", "agent"],
)
def test_under_wine(tmp_path, wheel, names):
    need("wine", "localedef", "unshare", "ip")
    if os.geteuid() or not os.environ.get("MEMWATCHD_TEST_WINDOWS_PYTHON"):
        missing("needs root, and MEMWATCHD_TEST_WINDOWS_PYTHON naming a folder with Windows Python 3.11")
    scratch = tmp_path / "wine"
    python = shutil.copytree(os.environ["MEMWATCHD_TEST_WINDOWS_PYTHON"], scratch / "python")
    target = [
        "--target",
        python / "Lib/site-packages",
        "--python-platform",
        "windows",
        "--python-version",
        "3.11",
    ]
    # Wine has no git here, so the tests that need it skip.
    environment = {name: value for name, value in os.environ.items() if name != "CI"}
    try:
        run(*UV, "pip", "install", *target, wheel, *REQUIREMENTS)
        tests = shutil.copytree(CHECKOUT / "tests", scratch / "tests")
        pytest_command = [
            python / "python.exe",
            "-m",
            "pytest",
            "-q",
            "--tb=short",
            *(f"test_{n}.py" for n in names),
        ]
        command = ["bash", SCRIPTS / "wine.sh", scratch, *pytest_command]
        output = run(*command, cwd=tests, env=environment | {"MEMWATCHD_TEST_DISPOSABLE": "1"}, timeout=1500)
    finally:
        shutil.rmtree(scratch)  # Nearly a gigabyte.
    assert int(re.search(r"(\d+) passed", output)[1]) > 10
