"""Find the embedding model on this machine, or download it.

This is the only use of the network, and the daemon has no part in it: its systemd unit forbids the network,
and a proxy or a mirror is set in the person's terminal. One download runs at a time, and holds a lock.
`status` imports this module, so whatever only a download needs is imported late.
"""

import os
import threading
import time
from contextlib import suppress
from pathlib import Path

from memwatchd.base.app_dirs import AppDirs, replace_text
from memwatchd.base.daemon_status import is_locked, lock_file
from memwatchd.base.errors import Error
from memwatchd.base.findings import key_of
from memwatchd.base.messages import _
from memwatchd.project.settings import Settings, read_settings

REPOSITORY = "ibm-granite/granite-embedding-107m-multilingual"
REVISION = "d6cffd338414d6a1c1f5decfad5fec62eebc90d5"
FILES = ("config.json", "sentencepiece.bpe.model", "model.safetensors")
MEGABYTES = 220

_LOCK = "download"
_PROBE_SECONDS = 15
_SEARCH_PROBE_SECONDS = 4
_SEARCH_RETRY_SECONDS = 24 * 3600
_PROXY_VARIABLES = ("all_proxy", "https_proxy", "http_proxy")
_REMEDY = _(
    "Set HF_ENDPOINT to a mirror, or `model` in config.toml to a folder that holds it, then run "
    "`memwatchd index`."
)

# The hub's client reads these once, on import.
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_XET", "1")  # Xet goes to the hub's own servers, past any mirror.


def find_model(settings: Settings) -> Path | None:
    """Return the model's folder, if all of it is on this machine. This never uses the network."""
    folder = Path(settings.model or _cache_folder() / "snapshots" / REVISION).expanduser()
    is_complete = all((folder / name).is_file() for name in FILES)
    return folder if is_complete else None


def fetch_model(settings: Settings, probe_seconds: float = _PROBE_SECONDS) -> Path:
    """Return the model's folder, first downloading it, with a progress bar, if it is missing.

    Raises `Error` if that fails, or if the hub has not answered within `probe_seconds`.
    """
    if found := find_model(settings):
        return found
    if settings.model:
        raise Error(_incomplete_folder(settings))
    import logging

    from huggingface_hub import hf_hub_download

    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)  # It asks for a token that we do not need.
    try:
        _probe(probe_seconds)
        paths = [hf_hub_download(REPOSITORY, name, revision=REVISION) for name in FILES]
    except Exception as error:  # Its errors, and those of the HTTP client under it, share no narrower base.
        raise Error(
            _(
                "The model could not be downloaded ({error}). {remedy}",
                error=type(error).__name__,
                remedy=_remedy(),
            )
        ) from error
    return Path(paths[0]).parent


def download_model(dirs: AppDirs, settings: Settings, probe_seconds: float = _PROBE_SECONDS) -> Path:
    """Do as `fetch_model` does, so that other processes can see the download, and whether it finished."""
    if settings.model or find_model(settings):
        return fetch_model(settings)
    from filelock import FileLock

    dirs.create()
    with FileLock(lock_file(dirs, _LOCK), mode=0o600):
        replace_text(_attempt_file(dirs), _hub_key())  # First, so that an interrupted attempt counts too.
        folder = fetch_model(settings, probe_seconds)
        _attempt_file(dirs).unlink()
    return folder


def fetch_model_for_search(dirs: AppDirs, settings: Settings) -> Path:
    """Fetch the model for a person who is waiting: give up sooner, and try a failing hub once a day."""
    if not (settings.model or find_model(settings)):
        attempt = _attempt_file(dirs)
        with suppress(OSError):
            age = abs(time.time() - attempt.stat().st_mtime)
            if age < _SEARCH_RETRY_SECONDS and attempt.read_bytes() == _hub_key().encode():
                raise Error(_("The model could not be downloaded earlier. {remedy}", remedy=_remedy()))
    return download_model(dirs, settings, _SEARCH_PROBE_SECONDS)


def is_downloading(dirs: AppDirs) -> bool:
    return dirs.state.is_dir() and is_locked(dirs, _LOCK)


def has_unfinished_download(dirs: AppDirs) -> bool:
    """Return whether a download is going on, or the last one failed. Unlike `find_model`, this is quick."""
    return _attempt_file(dirs).exists() or is_downloading(dirs)


def downloaded_megabytes() -> int:
    """Return the size of the file that is being downloaded. Older parts are left from other attempts."""
    with suppress(OSError):  # It has just been completed.
        if parts := [path.stat() for path in _cache_folder().glob("blobs/*.incomplete")]:
            return max(parts, key=lambda part: part.st_mtime).st_size // 10**6
    return 0


def why_no_model(dirs: AppDirs) -> str | None:
    """Say why search is by keyword only, and what to do. Return None if the model is there."""
    settings = Settings(**read_settings(dirs.settings_file))
    # In this order, a download that ends meanwhile is not taken for one that failed.
    if is_downloading(dirs):
        progress = _("Downloading the search model: {done} of {total} MB. Search is by keyword meanwhile.")
        return progress.format(done=downloaded_megabytes(), total=MEGABYTES)
    if find_model(settings):
        return None
    if settings.model:
        return _incomplete_folder(settings)
    if has_unfinished_download(dirs):
        return _(
            "The search model could not be downloaded, so search is by keyword only. `memwatchd index` "
            "tries again. If Hugging Face is out of reach, first set HF_ENDPOINT to a mirror."
        )
    return _("The search model is missing, so search is by keyword only. `memwatchd index` downloads it.")


def _cache_folder() -> Path:
    from huggingface_hub.constants import HF_HUB_CACHE

    return Path(HF_HUB_CACHE, f"models--{REPOSITORY.replace('/', '--')}")


def _attempt_file(dirs: AppDirs) -> Path:
    """Return the file that names the hub from the start of a download until one succeeds."""
    return dirs.state / "model-attempt"


def _hub_key() -> str:
    from huggingface_hub.constants import ENDPOINT

    return key_of(ENDPOINT)  # A mirror's address can hold a password.


def _incomplete_folder(settings: Settings) -> str:
    message = _("The `model` setting names {model}, which lacks one of {names}.")
    return message.format(model=settings.model, names=", ".join(FILES))


def _remedy() -> str:
    """Return what to do about a failed download. A proxy's address may hold a password, and is not shown."""
    names = sorted(name for name in os.environ if name.lower() in _PROXY_VARIABLES and os.environ[name])
    if not names:
        return _REMEDY
    return _(
        "Check the proxy in {names}: it must be running, and begin with http:// or socks5://. Or: {remedy}",
        names=", ".join(names),
        remedy=_REMEDY,
    )


def _probe(seconds: float) -> None:
    """Raise unless the server that holds the weights answers in time. A download would retry for minutes."""
    from concurrent.futures import Future

    from huggingface_hub import get_session, hf_hub_url

    url = hf_hub_url(REPOSITORY, FILES[-1], revision=REVISION)
    status: Future[int] = Future()

    def ask() -> None:
        try:
            status.set_result(get_session().request("HEAD", url, timeout=2 * seconds).status_code)
        except Exception as error:  # noqa: BLE001 - The waiting thread raises it.
            status.set_exception(error)

    # A socket's timeout covers neither looking up a name nor a chain of redirects.
    threading.Thread(target=ask, daemon=True).start()
    code = status.result(seconds)
    # A refusal passes: a signed link may allow only GET, and a download that is refused ends at once.
    if code >= 500 or code == 429:
        raise ConnectionError(code)
