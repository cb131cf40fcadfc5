"""Find the embedding model on this machine, or download it."""

import logging
import os
import threading
import time
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path

from memwatchd.base.app_dirs import AppDirs, replace_text
from memwatchd.base.errors import Error
from memwatchd.base.findings import key_of
from memwatchd.base.messages import _
from memwatchd.project.settings import Settings

REPOSITORY = "ibm-granite/granite-embedding-107m-multilingual"
REVISION = "d6cffd338414d6a1c1f5decfad5fec62eebc90d5"
FILES = ("config.json", "sentencepiece.bpe.model", "model.safetensors")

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
    if settings.model:
        folder = Path(settings.model).expanduser()
    else:
        from huggingface_hub.constants import HF_HUB_CACHE

        folder = Path(HF_HUB_CACHE, f"models--{REPOSITORY.replace('/', '--')}", "snapshots", REVISION)
    is_complete = all((folder / name).is_file() for name in FILES)
    return folder if is_complete else None


def fetch_model(settings: Settings, probe_seconds: float = _PROBE_SECONDS) -> Path:
    """Return the model's folder, first downloading it, with a progress bar, if it is missing.

    Raises `Error` if that fails, or if the hub has not answered within `probe_seconds`.
    """
    if found := find_model(settings):
        return found
    if settings.model:
        raise Error(
            _(
                "The `model` setting names {model}, which lacks one of {names}.",
                model=settings.model,
                names=", ".join(FILES),
            )
        )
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


def fetch_model_for_search(dirs: AppDirs, settings: Settings) -> Path:
    """Fetch the model for a person who is waiting: give up sooner, and try a failing hub once a day."""
    if settings.model or find_model(settings):
        return fetch_model(settings)
    from huggingface_hub.constants import ENDPOINT

    attempt = dirs.state / "model-attempt"
    hub = key_of(ENDPOINT)  # A mirror's address can hold a password.
    with suppress(OSError):
        age = abs(time.time() - attempt.stat().st_mtime)
        if age < _SEARCH_RETRY_SECONDS and attempt.read_bytes() == hub.encode():
            raise Error(_("The model could not be downloaded earlier. {remedy}", remedy=_remedy()))
    with suppress(OSError):  # Noted first, so that an attempt which the person interrupts counts too.
        dirs.create()
        replace_text(attempt, hub)
    folder = fetch_model(settings, _SEARCH_PROBE_SECONDS)
    with suppress(OSError):
        attempt.unlink()
    return folder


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
