"""A model's checkpoint: finding or downloading its files, and reading their settings."""

import json
import logging
from contextlib import suppress
from functools import cache, partial
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Any

from moce.models.libraries import first_line, quiet
from moce.schema.errors import InputError, MoceError
from moce.schema.runtime import Options

if TYPE_CHECKING:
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
        digest = sha256(repr(stamps).encode()).hexdigest()
        return f"{self.folder.resolve().name}@local-{digest[:12]}"

    def settings(self, name: str) -> dict[str, Any]:
        """The contents of `name`.json in the checkpoint, or an empty dict if there is none."""
        path = self.folder / f"{name}.json"
        try:
            return dict(json.loads(path.read_bytes())) if path.exists() else {}
        except (OSError, ValueError) as error:
            raise MoceError(f"could not load {self.model}: {path.name}: {error}") from error

    @property
    def tensor_files(self) -> list[Path]:
        shards = self.settings("model.safetensors.index").get("weight_map", {}).values()
        return [self.folder / name for name in sorted(set(shards)) or ["model.safetensors"]]

    def open_tensors(self, framework: str, **options: Any) -> dict[str, Any]:
        """For each tensor's name, the open safetensors file that holds it."""
        from safetensors import SafetensorError, safe_open

        try:
            files = [safe_open(path, framework, **options) for path in self.tensor_files]
        except (OSError, SafetensorError) as error:
            raise MoceError(f"could not load {self.model}: {first_line(error)}") from error
        return {name: file for file in files for name in file.keys()}  # noqa: SIM118

    @property
    def tensor_shapes(self) -> dict[str, list[int]]:
        return {k: file.get_slice(k).get_shape() for k, file in self.open_tensors("numpy").items()}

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
            text = named if isinstance(named, str) else named["content"]
            ends.append(tokenizer.token_to_id(text))
        return [token for token in ends if token is not None]


class LoraCheckpoint(Checkpoint):
    adapter: str | None = None
    """A LoRA adapter as peft saves it: a Hugging Face id, or a folder."""

    @property
    def identity(self) -> str:
        own = super().identity
        return f"{own}+{Checkpoint(model=self.adapter).identity}" if self.adapter else own


@cache
def locate(model: str, revision: str, files: tuple[str, ...] = _FILES) -> Path:
    """Return a model's folder. A cached copy is never updated, so results stay the same.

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
                # Another library may have fetched the weights alone.
                if all(any(folder.glob(one)) for one in {files[0], *{"*.json"} & set(files)}):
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
