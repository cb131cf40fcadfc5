"""Downloading the model, from hubs on the loopback interface that work, fail or say nothing."""

import hashlib
import os
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from support import linux_only, run, wait_for

from memwatchd.base.app_dirs import find_app_dirs
from memwatchd.base.daemon_status import request_stop
from memwatchd.notes.model import FILES, REPOSITORY, REVISION, downloaded_megabytes
from memwatchd.notes.queries import requests_folder

FETCH_FOR_SEARCH = """
from memwatchd.base.app_dirs import find_app_dirs
from memwatchd.notes import model
try:
    print(model.fetch_model_for_search(find_app_dirs(), model.Settings()))
except model.Error as error:
    print(error)
"""


class Hub(BaseHTTPRequestHandler):
    """Each file holds its own name. Like a real mirror, it passes on the hub's offer of Xet."""

    def do_HEAD(self):
        hub, name = self.server, self.path.rpartition("/")[2]
        hub.requests.append(self.path)
        if hub.status is None:
            hub.closing.wait()
            return
        self.send_response(hub.status)
        digest = hashlib.sha256(name.encode()).hexdigest()
        headers = {"X-Repo-Commit": REVISION, "ETag": digest, "Content-Length": len(name)}
        headers |= {"X-Xet-Hash": digest, "X-Xet-Refresh-Route": f"{hub.url}/xet"}
        for header, value in (headers | hub.more_headers).items():
            self.send_header(header, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(name.encode())

    do_GET = do_HEAD

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(monkeypatch):
    """Starts a hub that answers with a status, or never, and makes it the endpoint."""
    hubs = []

    def start(status, **headers):
        hub = ThreadingHTTPServer(("127.0.0.1", 0), Hub)
        hub.status, hub.more_headers, hub.requests, hub.closing = status, headers, [], threading.Event()
        hub.url = f"http://127.0.0.1:{hub.server_port}"
        threading.Thread(target=hub.serve_forever, args=[0.02]).start()
        hubs.append(hub)
        monkeypatch.setenv("HF_ENDPOINT", hub.url)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        if sys.platform == "win32":  # Wine 8 says that it has made a link, and makes none.
            monkeypatch.setenv("HF_HUB_DISABLE_SYMLINKS", "1")
        for name in ("HF_HUB_OFFLINE", "HF_HUB_DISABLE_XET", "HF_HUB_ETAG_TIMEOUT"):
            monkeypatch.delenv(name, raising=False)
        return hub

    yield start
    for hub in hubs:
        hub.closing.set()
        hub.shutdown()
        hub.server_close()


def fetch_for_search():
    """In a process of its own, because the hub's client reads its endpoint on import."""
    return run(sys.executable, "-c", FETCH_FOR_SEARCH).splitlines()[-1]


def test_a_mirror_serves_the_model_without_xet(hub):
    mirror = hub(200)
    folder = Path(fetch_for_search())
    assert [(folder / name).read_text() for name in FILES] == list(FILES)
    assert not [path for path in mirror.requests if "xet" in path]


def test_a_silent_hub_is_asked_once(hub):
    silent = hub(None)
    assert "(TimeoutError)" in fetch_for_search()
    assert "could not be downloaded earlier" in fetch_for_search()
    assert len(silent.requests) == 1


def test_a_hub_that_sends_us_to_a_silent_server_is_given_up(hub):
    storage = hub(None)
    hub(302, Location=f"{storage.url}/weights")
    assert "(TimeoutError)" in fetch_for_search()
    assert storage.requests == ["/weights"]


def test_a_search_tries_again_the_next_day_or_with_another_mirror(hub):
    broken = hub(503)
    fetch_for_search()
    os.utime(find_app_dirs().state / "model-attempt", (0, 0))
    fetch_for_search()
    assert len(broken.requests) == 2
    hub(200)
    assert Path(fetch_for_search()).name == REVISION


def test_recall_answers_by_keyword_and_index_always_tries(hub, box):
    broken = hub(503)
    box.write("notes.md", "- We use pnpm.\n")
    for _ in range(2):
        assert "We use pnpm." in box.cli("recall", "pnpm")
        assert len(broken.requests) == 1
    for attempts in (2, 3):
        assert "Set HF_ENDPOINT to a mirror" in box.cli("index")
        assert len(broken.requests) == attempts


@linux_only  # Elsewhere it would install a real login service.
def test_setup_leaves_the_download_behind_and_status_follows_it(hub, box):
    silent = hub(None)
    box.write("notes.md", "- We use pnpm.\n")
    try:
        box.cli("setup")
        during = box.cli("status", expect=None)
        assert "We use pnpm." in box.cli("recall", "pnpm")
        silent.closing.set()
        wait_for(lambda: "could not be downloaded" in box.json("status")[0]["model"], seconds=60)
    finally:
        request_stop(find_app_dirs())
    # On a starved machine, the download may have given up on the hub already.
    assert "Downloading the search model: 0 of 220 MB" in during or "could not be downloaded" in during
    assert len(silent.requests) == 1


def test_a_finished_download_has_the_daemon_embed_each_project(hub, noted):
    hub(200)
    noted.cli("download")
    assert len(list(requests_folder(find_app_dirs()).iterdir())) == 1
    assert noted.json("status")[0]["model"] is None


def test_progress_leaves_out_what_an_earlier_attempt_left(home):
    blobs = home / "models/hub" / f"models--{REPOSITORY.replace('/', '--')}" / "blobs"
    assert downloaded_megabytes() == 0
    blobs.mkdir(parents=True)
    (blobs / "old.incomplete").write_bytes(bytes(3_000_000))
    os.utime(blobs / "old.incomplete", (1, 1))
    (blobs / "new.incomplete").write_bytes(bytes(2_000_000))
    assert downloaded_megabytes() == 2


@pytest.mark.parametrize(("scheme", "is_fetched"), [("socks5", True), ("socks", False)])
def test_a_socks_proxy_is_usable_or_else_named(hub, monkeypatch, scheme, is_fetched):
    """The hub itself is exempt from the proxy, but the client prepares for that all the same."""
    address = hub(200).url.replace("http://", f"{scheme}://me:hunter2@")
    monkeypatch.setenv("all_proxy", address)
    said = run(sys.executable, "-c", FETCH_FOR_SEARCH)
    assert (REVISION in said, "all_proxy" in said.lower(), "hunter2" in said) == (
        is_fetched,
        not is_fetched,
        False,
    )
