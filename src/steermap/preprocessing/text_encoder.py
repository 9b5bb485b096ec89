"""Run a sentence embedding model, so that a text's vector depends on that text alone."""

import re
from collections import defaultdict
from functools import lru_cache, partial
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import HashingVectorizer

from steermap.preprocessing.text_models import TextModel
from steermap.preprocessing.vector_cache import Encoded
from steermap.runtime.threads import run_tasks
from steermap.runtime.wording import first_line
from steermap.validation.matrix import Array

# Larger batches are no faster, as their activations leave the processor's cache.
_BATCH_TOKENS = 512
# No token is this long on average, so the rest of a huge text need not be split into tokens.
_CHARACTERS_PER_TOKEN = 32
# The model cannot read a text if it has no word or syllable for this share of the characters.
_UNREAD_SHARE = 0.4
_UNKNOWN = ("[UNK]", "<unk>")
# An English vocabulary spells a word of another alphabet letter by letter.
_FOREIGN_LETTER = re.compile(r"##[^\x00-\x7f]")


def encode(model: TextModel, texts: list[str]) -> dict[str, Encoded]:
    """Only texts with as many tokens share a batch: padding costs time and changes the rounding."""
    engine, limit = _engine(model), _CHARACTERS_PER_TOKEN * model.max_tokens
    tokens = {text: engine.model.tokenizer.encode(text[:limit]) for text in texts}
    by_length = defaultdict(list)
    for text in texts:
        by_length[len(tokens[text])].append(text)
    batches = [
        alike[start : start + size]
        for length, alike in sorted(by_length.items(), reverse=True)
        for size in [1 + _BATCH_TOKENS // (1 + length)]
        for start in range(0, len(alike), size)
    ]

    def run(batch: list[str]) -> list[Array]:
        return list(engine.embed([text[:limit] for text in batch], batch_size=len(batch)))

    encoded = {}
    for batch, vectors in zip(batches, run_tasks([partial(run, b) for b in batches]), strict=True):
        for text, vector in zip(batch, vectors, strict=True):
            share = _unread_share(tokens[text])
            if is_unread := share > _UNREAD_SHARE:
                vector = _with_spelling(vector, text[:limit], share)
            is_cut = len(text) > limit or bool(tokens[text].overflowing)
            encoded[text] = Encoded(vector.astype(np.float32), is_cut, is_unread)
    return encoded


@lru_cache(maxsize=1)
def _engine(model: TextModel) -> Any:
    """Each batch gets one thread, which is faster than sharing it, and rounds alike anywhere."""
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    name, pooling = f"steermap/{model.fingerprint}/{model.weights}", PoolingType[model.pooling]
    if all(known["model"] != name for known in TextEmbedding.list_supported_models()):
        source, weights = ModelSource(hf=name), str(model.weights)
        TextEmbedding.add_custom_model(name, pooling, model.normalizes, source, 0, weights)
    folder = str(model.folder)
    try:
        engine: Any = TextEmbedding(name, folder, 1, cuda=False, specific_model_path=folder)
    except Exception as error:  # ONNX Runtime's errors have no base class of their own.
        raise ValueError(
            f"the model {model.name} cannot be loaded ({first_line(error)}). Fetch it again."
        ) from error
    engine.model.tokenizer.enable_truncation(model.max_tokens)
    return engine


def _unread_share(tokens: Any) -> float:
    sizes = [stop - start for start, stop in tokens.offsets]
    unread = (
        size
        for size, token in zip(sizes, tokens.tokens, strict=True)
        if token in _UNKNOWN or _FOREIGN_LETTER.fullmatch(token)
    )
    return float(sum(unread) / max(sum(sizes), 1))


def _with_spelling(vector: Array, text: str, share: float) -> Array:
    """Unknown tokens are all alike, so runs of characters stand in for that share of the text."""
    hashing = HashingVectorizer(analyzer="char", ngram_range=(1, 3), n_features=len(vector))
    length = np.linalg.norm(vector)
    mixed = (1 - share) * vector / length + share * hashing.transform([text]).toarray()[0]
    return np.asarray(mixed * length / (np.linalg.norm(mixed) or 1))
