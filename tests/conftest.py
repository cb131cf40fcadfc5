import gc
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import closing, suppress
from pathlib import Path

import psutil
import pytest
from client import Agent
from desktop import Desktop
from huggingface_hub import constants as hub_settings
from hypothesis import HealthCheck, settings
from support import CHECKOUT, READ_AT_START, UV, Daemon, Sandbox, missing, run

import memwatchd.notes  # noqa: F401 - It limits BLAS to one thread, before any test imports numpy.
from memwatchd.base.app_dirs import find_app_dirs
from memwatchd.clients import NAMES
from memwatchd.store.database import open_database
from memwatchd.store.secrets import forget_secrets

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
# The tests start Python a thousand times, and each would otherwise compile the package anew.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="also run the tests that are marked as slow")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    if not config.getoption("--slow"):
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("slow")])
        items[:] = [item for item in items if not item.get_closest_marker("slow")]
    # Each worker starts with two tests. A run under Wine takes minutes, so each gets one of those.
    for number, item in enumerate([item for item in items if item.originalname == "test_under_wine"]):
        items.remove(item)
        items.insert(2 * number, item)


def pytest_collection_finish():
    gc.freeze()  # The collector would otherwise walk thousands of collected tests, again and again.


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """No test sees the real home folder, desktop or git settings."""
    home = tmp_path.resolve() / "home"
    home.mkdir()
    for name in list(os.environ):
        if name.startswith(("GIT_", "XDG_", "LC_", "LANGUAGE", "HF_HUB_CACHE", *map(str.upper, NAMES))):
            monkeypatch.delenv(name)
    (home / ".gitconfig").write_text("[user]\nname = test\nemail = test@localhost\n[core]\neditor = true\n")
    for name, value in {
        "HOME": home,
        "USERPROFILE": home,
        "MEMWATCHD_HOME": home / "state",
        "GIT_CONFIG_NOSYSTEM": 1,
        "DBUS_SESSION_BUS_ADDRESS": f"unix:path={home}/no-bus",
        "LANG": "C.UTF-8",
        "HF_HOME": home / "models",
        **READ_AT_START,
    }.items():
        monkeypatch.setenv(name, str(value))
    # The hub's client has read the environment already, on import.
    monkeypatch.setattr(hub_settings, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(hub_settings, "HF_HUB_CACHE", str(home / "models/hub"))
    forget_secrets()
    return home


@pytest.fixture(scope="session")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    run(*UV, "build", "--cache-dir", folder / "cache", "--out-dir", folder, CHECKOUT)
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="session")
def model_folder(pytestconfig):
    """Downloaded once into pytest's cache, by the product's own code."""
    fetch = "from memwatchd.notes.model import *; print(fetch_model(Settings()))"
    environment = os.environ | {"HF_HOME": str(pytestconfig.cache.mkdir("models"))}
    done = subprocess.run([sys.executable, "-c", fetch], env=environment, capture_output=True, text=True)
    if done.returncode:
        missing("needs the embedding model, which could not be downloaded")
    return Path(done.stdout.strip())


@pytest.fixture
def model(model_folder, home):
    (home / "state").mkdir(mode=0o700, exist_ok=True)
    (home / "state/config.toml").write_text(f"model = '{model_folder}'", encoding="utf-8")


@pytest.fixture
def clone(tmp_path):
    """A repository that holds the working tree as it is now."""
    ignored = shutil.ignore_patterns(".git", ".venv", ".*_cache", "__pycache__", ".hypothesis")
    clone = Sandbox(shutil.copytree(CHECKOUT, tmp_path / "clone", ignore=ignored))
    clone.commit()
    return clone.root


@pytest.fixture
def box(tmp_path):
    box = Sandbox(tmp_path.resolve() / "项目 one")
    box.settings("")
    return box


@pytest.fixture
def noted(box):
    """A registered project with notes in all four files."""
    for name, text in {
        "HANDOFF.md": "# Handoff\n\n- Never revert the scoring change.\n",
        "mistakes.md": "## 2026-03-01 Lock file\n- Mistake: ran npm\n- Do instead: 用 pnpm\n",
        "MEMORY.md": "- The database is Postgres.\n",
        "diary.md": "## 2026-03-02\n\n- Shipped the checkout page.\n",
    }.items():
        box.write(name, text)
    box.cli("init")
    return box


@pytest.fixture
def agent(noted):
    """That project, with Claude Code's hooks installed."""
    noted.cli("connect", "claude")
    return Agent(noted)


@pytest.fixture
def db():
    with closing(open_database(find_app_dirs().state)) as db:
        yield db


@pytest.fixture
def start():
    """Starts real daemons, and stops them after the test."""
    daemons = []

    def start(*roots, ready="guarding"):
        daemons.append(Daemon(*roots))
        daemons[-1].await_log(ready)
        return daemons[-1]

    yield start
    for daemon in daemons:
        with suppress(psutil.Error):
            for child in psutil.Process(daemon.process.pid).children():
                child.kill()
        daemon.process.kill()
        daemon.process.wait()
        errors = [line for line in daemon.log.splitlines() if " ERROR " in line]
        assert not [line for line in errors if not line.endswith(daemon.expected_errors)]


@pytest.fixture
def desktop(monkeypatch):
    # A socket's path must be short.
    with tempfile.TemporaryDirectory() as folder, closing(Desktop(Path(folder))) as desktop:
        monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", desktop.address)
        yield desktop
