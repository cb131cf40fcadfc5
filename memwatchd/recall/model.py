"""Where the embedding model is, and how it gets there."""

import logging
import os
from pathlib import Path

from memwatchd.errors import Error
from memwatchd.project.settings import Settings

REPOSITORY = "ibm-granite/granite-embedding-107m-multilingual"
REVISION = "d6cffd338414d6a1c1f5decfad5fec62eebc90d5"
FILES = ("config.json", "sentencepiece.bpe.model", "model.safetensors")

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")  # Its client reads this once, on import.


def find_model(settings: Settings) -> Path | None:
    """The model's folder, if all of it is on this machine. It never uses the network."""
    if settings.model:
        folder = Path(settings.model).expanduser()
    else:
        from huggingface_hub.constants import HF_HUB_CACHE

        folder = Path(HF_HUB_CACHE, f"models--{REPOSITORY.replace('/', '--')}", "snapshots", REVISION)
    return folder if all((folder / name).is_file() for name in FILES) else None


def fetch_model(settings: Settings) -> Path:
    """Download the model if it is missing, with a progress bar on stderr."""
    if found := find_model(settings):
        return found
    if settings.model:
        raise Error(f"The `model` setting names {settings.model}, which lacks one of {', '.join(FILES)}.")
    from huggingface_hub import hf_hub_download

    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)  # It asks for a token that we do not need.
    try:
        paths = [hf_hub_download(REPOSITORY, name, revision=REVISION) for name in FILES]
    except Exception as error:  # Its errors, and those of the HTTP client under it, share no narrower base.
        raise Error(
            f"The model could not be downloaded ({type(error).__name__}). Set HF_ENDPOINT to a mirror, or "
            "`model` in config.toml to a folder that holds it, then run `memwatchd index`."
        ) from error
    return Path(paths[0]).parent
