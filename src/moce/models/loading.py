"""Finding, downloading and loading checkpoints, with progress and without library noise."""

import logging
import os
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache, partial
from hashlib import sha256
from pathlib import Path
from typing import Any

from moce.schema.errors import InputError, MoceError
from moce.schema.runtime import Options, Runtime

log = logging.getLogger(__name__)

_FILES = ["*.json", "*.safetensors", "*.txt", "*.model", "*.jinja"]


class Checkpoint(Options):
    model: str
    """A Hugging Face id, or a folder."""
    revision: str = "main"

    @property
    def folder(self) -> Path:
        return _locate(self.model, self.revision)

    @property
    def identity(self) -> str:
        if not Path(self.model).is_dir():
            return f"{self.model}@{self.folder.name}"
        files = sorted(path for pattern in _FILES for path in self.folder.glob(pattern))
        stamps = [(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in files]
        return (
            f"{self.folder.resolve().name}@local-{sha256(repr(stamps).encode()).hexdigest()[:12]}"
        )


@cache
def _locate(model: str, revision: str) -> Path:
    """A copy that is already here is used without asking the network, so results stay put."""
    if Path(model).is_dir():
        return Path(model)
    from huggingface_hub import snapshot_download
    from huggingface_hub.errors import HFValidationError

    fetch = partial(
        snapshot_download, model, revision=revision, allow_patterns=_FILES, ignore_patterns=["*/*"]
    )
    try:
        with quiet():
            with suppress(OSError):
                folder = Path(fetch(local_files_only=True))
                if any(folder.glob("*.safetensors")):
                    return folder
            log.info("Downloading %s", model)
            return Path(fetch())
    except HFValidationError as error:
        raise InputError(f"{model} is neither a folder nor a Hugging Face model id") from error
    except Exception as error:
        raise MoceError(
            f"could not download {model}: {_first_line(error)} "
            "(check the name and the connection, or give a local folder)"
        ) from error


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__


@contextmanager
def quiet() -> Iterator[None]:
    """Hide libraries' warnings for a while. Whatever matters among them is checked in code."""
    loggers = [logging.getLogger(name) for name in ("transformers", "huggingface_hub", "timm")]
    levels = [logger.level for logger in loggers]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for logger in loggers:
            logger.setLevel(logging.ERROR)
        try:
            yield
        finally:
            for logger, level in zip(loggers, levels, strict=True):
                logger.setLevel(level)


def load(
    checkpoint: Checkpoint, model_class: str, processor_class: str, runtime: Runtime
) -> tuple[Any, Any]:
    """Load a model and its processor, by the names of their classes in transformers."""
    folder = checkpoint.folder
    log.info("Loading %s", checkpoint.model)
    started = time.perf_counter()
    # Huge pages spare the kernel a page fault for every 4 KB of every large activation.
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
    with quiet():
        import transformers

    from moce.models.device import placement

    device, dtype = placement(runtime)
    bars = transformers.logging.is_progress_bar_enabled()
    transformers.logging.disable_progress_bar()
    try:
        with quiet():
            processor = getattr(transformers, processor_class).from_pretrained(folder)
            model, report = getattr(transformers, model_class).from_pretrained(
                folder, dtype=dtype, use_safetensors=True, output_loading_info=True
            )
    except (OSError, ValueError) as error:
        raise MoceError(f"could not load {checkpoint.model}: {_first_line(error)}") from error
    finally:
        if bars:
            transformers.logging.enable_progress_bar()
    if missing := sorted(report["missing_keys"]):
        raise MoceError(f"{checkpoint.model} lacks weights for this role, such as {missing[0]}")
    log.debug("Loaded %s in %.1f s", checkpoint.model, time.perf_counter() - started)
    return model.to(device).eval().requires_grad_(False), processor
