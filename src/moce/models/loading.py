"""Finding, downloading and loading checkpoints, with progress and without library noise."""

import json
import logging
import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache, partial
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Any

from moce.models.extras import import_extra
from moce.schema.errors import InputError, MoceError
from moce.schema.runtime import Options, Runtime

if TYPE_CHECKING:
    import torch
    from tokenizers import Tokenizer

log = logging.getLogger(__name__)

_FILES = ("*.safetensors", "*.json", "*.txt", "*.model", "*.jinja")


class Checkpoint(Options):
    model: str
    """A Hugging Face id, or a folder."""
    revision: str = "main"

    @property
    def folder(self) -> Path:
        return locate(self.model, self.revision)

    @property
    def identity(self) -> str:
        if not Path(self.model).is_dir():
            return f"{self.model}@{self.folder.name}"
        files = sorted(path for pattern in _FILES for path in self.folder.glob(pattern))
        stamps = [(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in files]
        return (
            f"{self.folder.resolve().name}@local-{sha256(repr(stamps).encode()).hexdigest()[:12]}"
        )

    def settings(self, name: str) -> dict[str, Any]:
        """One of the checkpoint's JSON files, or nothing if it has no such file."""
        path = self.folder / f"{name}.json"
        try:
            return dict(json.loads(path.read_bytes())) if path.exists() else {}
        except (OSError, ValueError) as error:
            raise MoceError(f"could not load {self.model}: {path.name}: {error}") from error

    @property
    def tensor_files(self) -> list[Path]:
        shards = self.settings("model.safetensors.index").get("weight_map", {}).values()
        return [self.folder / name for name in sorted(set(shards)) or ["model.safetensors"]]

    @property
    def tensor_shapes(self) -> dict[str, list[int]]:
        from safetensors import SafetensorError, safe_open

        try:
            files = [safe_open(path, "numpy") for path in self.tensor_files]
        except (OSError, SafetensorError) as error:
            raise MoceError(f"could not load {self.model}: {first_line(error)}") from error
        return {name: f.get_slice(name).get_shape() for f in files for name in f.keys()}  # noqa: SIM118

    @property
    def image_settings(self) -> dict[str, Any]:
        nested = self.settings("processor_config").get("image_processor")
        return nested or self.settings("preprocessor_config")

    @property
    def chat_template(self) -> str:
        if (path := self.folder / "chat_template.jinja").exists():
            return path.read_text(encoding="utf-8")
        return str(self.settings("chat_template").get("chat_template", ""))

    def stop_tokens(self, tokenizer: "Tokenizer") -> list[int]:
        ends = self.settings("generation_config").get("eos_token_id")
        ends = ends if isinstance(ends, list) else [ends]
        if named := self.settings("tokenizer_config").get("eos_token"):
            ends.append(
                tokenizer.token_to_id(named if isinstance(named, str) else named["content"])
            )
        return [token for token in ends if token is not None]


class Adapted(Checkpoint):
    adapter: str | None = None
    """A LoRA adapter as peft saves it: a Hugging Face id, or a folder."""

    @property
    def identity(self) -> str:
        own = super().identity
        return f"{own}+{Checkpoint(model=self.adapter).identity}" if self.adapter else own


@cache
def locate(model: str, revision: str, files: tuple[str, ...] = _FILES) -> Path:
    """A copy that is already here is used without asking the network, so results stay put.

    `files` are the patterns to download, the weights first.
    """
    if Path(model).is_dir():
        return Path(model)
    from huggingface_hub import snapshot_download
    from huggingface_hub.errors import HFValidationError

    fetch = partial(
        snapshot_download,
        model,
        revision=revision,
        allow_patterns=list(files),
        ignore_patterns=["*/*"],
    )
    try:
        with quiet():
            with suppress(OSError):
                folder = Path(fetch(local_files_only=True))
                if any(folder.glob(files[0])):
                    return folder
            log.info("Downloading %s", model)
            return Path(fetch())
    except HFValidationError as error:
        raise InputError(f"{model} is neither a folder nor a Hugging Face model id") from error
    except Exception as error:
        raise MoceError(
            f"could not download {model}: {first_line(error)} "
            "(check the name and the connection, or give a local folder)"
        ) from error


def first_line(error: Exception) -> str:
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


@contextmanager
def no_bars() -> Iterator[None]:
    """Without transformers' bars for reading and writing weights."""
    from transformers import logging as library

    shown = library.is_progress_bar_enabled()
    library.disable_progress_bar()
    try:
        yield
    finally:
        if shown:
            library.enable_progress_bar()


def announce(checkpoint: Checkpoint, device: "torch.device", dtype: "torch.dtype") -> None:
    """Say that a model is being loaded, or refuse one whose weights alone would not fit."""
    from moce.models.device import free_memory

    needed = sum(map(math.prod, checkpoint.tensor_shapes.values())) * dtype.itemsize
    if needed > (free := free_memory(device)):
        raise MoceError(
            f"{checkpoint.model} needs {needed / 1e9:.1f} GB on {device}, which has "
            f"{free / 1e9:.1f} GB free; choose a smaller model, or run it on a server"
        )
    log.info("Loading %s", checkpoint.model)


def load(
    checkpoint: Checkpoint, model_class: str, processor_class: str, runtime: Runtime
) -> tuple[Any, Any]:
    """Load a model and its processor, by the names of their classes in transformers."""
    from moce.models.device import placement

    device, dtype = placement(runtime)
    announce(checkpoint, device, dtype)
    with quiet():
        import transformers

    try:
        with quiet(), no_bars():
            processor = getattr(transformers, processor_class).from_pretrained(checkpoint.folder)
            model, report = getattr(transformers, model_class).from_pretrained(
                checkpoint.folder, dtype=dtype, use_safetensors=True, output_loading_info=True
            )
    except (OSError, ValueError) as error:
        raise MoceError(f"could not load {checkpoint.model}: {first_line(error)}") from error
    if missing := sorted(report["missing_keys"]):
        raise MoceError(f"{checkpoint.model} lacks weights for this role, such as {missing[0]}")
    if isinstance(checkpoint, Adapted) and checkpoint.adapter:
        model = _merge_adapter(model, Checkpoint(model=checkpoint.adapter))
    return model.to(device).eval().requires_grad_(False), processor


def _merge_adapter(model: Any, adapter: Checkpoint) -> Any:
    peft = import_extra("peft", "lora")
    if not (adapter.folder / "adapter_model.safetensors").exists():
        raise MoceError(f"{adapter.model} is no adapter: it lacks adapter_model.safetensors")
    try:
        with warnings.catch_warnings():
            # peft only warns when an adapter's weights find no place, and goes on without them.
            warnings.simplefilter("ignore")
            warnings.filterwarnings("error", "Found missing adapter keys")
            return peft.PeftModel.from_pretrained(model, adapter.folder).merge_and_unload()
    except (OSError, ValueError, RuntimeError, UserWarning) as error:
        raise MoceError(
            f"the adapter {adapter.model} does not fit the model: {first_line(error)[:200]}"
        ) from error
