"""Find a sentence embedding model's files, on the Hugging Face hub or in a folder."""

import hashlib
import json
import logging
import os
import re
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from steermap.runtime.arguments import argument
from steermap.runtime.files import user_path
from steermap.runtime.wording import first_line

log = logging.getLogger(__name__)

DEFAULT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
# The default comes from this export, which does not say how many tokens the model was made for.
_DEFAULT_EXPORT, _DEFAULT_TOKENS = "Xenova/all-MiniLM-L6-v2", 256
# Never a quantised file: it scales by the whole batch, so a text's vector would depend on others.
_WEIGHTS = ("onnx/model.onnx", "model.onnx")
_TOKENIZER = ("tokenizer.json", "tokenizer_config.json")
_SETTINGS = (
    *("config.json", "special_tokens_map.json", "modules.json"),
    *("sentence_bert_config.json", "1_Pooling/config.json"),
)
_POOLINGS = {
    "MEAN": ("mean", "mean_tokens"),
    "CLS": ("cls", "cls_token"),
    "LAST_TOKEN": ("lasttoken",),
}
_USUAL_TOKENS = 512
_HUB_NAME = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*")


@dataclass(frozen=True)
class TextModel:
    """A model on disk. `name` is its name on the hub, or else the last part of its folder."""

    name: str
    folder: Path
    # The hub's commit. A folder of the user's has none.
    revision: str | None = None

    @property
    def weights(self) -> str | None:
        return next((name for name in _WEIGHTS if (self.folder / name).is_file()), None)

    @property
    def is_complete(self) -> bool:
        return bool(self.weights) and all((self.folder / name).is_file() for name in _TOKENIZER)

    @cached_property
    def pooling(self) -> str:
        config = self._json("1_Pooling/config.json")
        modes = [key.removeprefix("pooling_mode_") for key, on in config.items() if on is True]
        modes = [mode for mode in modes if mode != "include_prompt"]
        modes = modes or [config.get("pooling_mode", "mean")]
        known = [name for name, own in _POOLINGS.items() if len(modes) == 1 and modes[0] in own]
        if not known or set(self._modules) - {"Transformer", "Pooling", "Normalize"}:
            raise ValueError(
                f"{self.name} has a pooling or a last layer that steermap cannot run. Choose "
                "another model, or give its own encoding function to steermap.read as embedder."
            )
        return known[0]

    @property
    def normalizes(self) -> bool:
        return not self._modules or "Normalize" in self._modules

    @cached_property
    def max_tokens(self) -> int:
        own = self._json("sentence_bert_config.json").get("max_seq_length")
        limit = self._json("tokenizer_config.json").get("model_max_length") or _USUAL_TOKENS
        usual = _DEFAULT_TOKENS if self.name == DEFAULT_MODEL else min(limit, _USUAL_TOKENS)
        return int(own or usual)

    @cached_property
    def fingerprint(self) -> str:
        """A digest of all that decides the vectors."""
        digest = hashlib.sha256(repr((self.pooling, self.normalizes, self.max_tokens)).encode())
        for path in *sorted(self.folder.glob(f"{self.weights}*")), self.folder / _TOKENIZER[0]:
            digest.update(_file_digest(path, path.stat().st_size, path.stat().st_ctime_ns))
        return digest.hexdigest()[:32]

    @property
    def _modules(self) -> list[str]:
        return [module["type"].rpartition(".")[2] for module in self._json("modules.json")]

    def _json(self, name: str) -> Any:
        path = self.folder / name
        return json.loads(path.read_bytes()) if path.is_file() else {}


def find_model(name: str | os.PathLike[str], revision: str | None = None) -> TextModel:
    """Return the model that the user named, and download it unless it is on disk."""
    _require_extra()
    if (folder := user_path(name)).is_dir():
        model = TextModel(folder.resolve().name, folder.resolve())
    elif isinstance(name, str) and _HUB_NAME.fullmatch(name):
        return downloaded_model(name, revision) or _download(hub_name(name), revision)
    else:
        raise ValueError(f"{argument('embedder')}: there is no folder {name}.")
    if not model.is_complete:
        raise _incomplete(model.name)
    return model


def hub_name(name: str) -> str:
    """A name without an owner means what it does in sentence-transformers."""
    name = name if "/" in name else f"sentence-transformers/{name}"
    return (
        DEFAULT_MODEL if name.lower() in map(str.lower, [DEFAULT_MODEL, _DEFAULT_EXPORT]) else name
    )


def downloaded_model(name: str, revision: str | None = None) -> TextModel | None:
    """Return a model of the hub if it is on disk. This never uses the network."""
    _require_extra()
    from huggingface_hub import try_to_load_from_cache

    name = hub_name(name)
    found = try_to_load_from_cache(_repository(name), _TOKENIZER[0], revision=revision)
    if not isinstance(found, str):
        return None
    model = TextModel(name, Path(found).parent, Path(found).parent.name)
    return model if model.is_complete else None


def _download(name: str, revision: str | None) -> TextModel:
    from huggingface_hub import hf_hub_download, list_repo_files

    repository = _repository(name)
    try:
        files = list_repo_files(repository, revision=revision)
        if (weights := next((file for file in _WEIGHTS if file in files), None)) is not None:
            large = [file for file in files if file.startswith(weights)]
            plans = [hf_hub_download(repository, f, revision=revision, dry_run=True) for f in large]
            size = sum(plan.file_size or 0 for plan in plans) / 1e6
            log.info(f"Downloading {repository} ({size:,.0f} MB) from Hugging Face, only once.")
            # The tokenizer comes last, so a download that was stopped does not pass for a model.
            for file in *_SETTINGS, *large, *reversed(_TOKENIZER):
                if file in files:
                    hf_hub_download(repository, file, revision=revision)
    except Exception as error:  # The hub's client raises those of its HTTP library too.
        raise ConnectionError(
            f"cannot download the model {repository} from Hugging Face ({first_line(error)}). "
            "Check the name and the network, or copy the model to a folder and give that to "
            f"{argument('embedder')}."
        ) from error
    if (model := downloaded_model(name, revision)) is None:
        raise _incomplete(name)
    return model


@cache
def _file_digest(path: Path, *version: int) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def _repository(name: str) -> str:
    return _DEFAULT_EXPORT if name == DEFAULT_MODEL else name


def _incomplete(name: str) -> ValueError:
    return ValueError(
        f"the model {name} lacks {' or '.join(_WEIGHTS)}, or else {' or '.join(_TOKENIZER)}. "
        f"Give {argument('embedder')} a model that was exported to ONNX."
    )


def _require_extra() -> None:
    if not all(map(find_spec, ["fastembed", "platformdirs"])):
        raise ValueError(
            'embedding texts needs the extra "text". Install it with: pip install "steermap[text]"'
        )
