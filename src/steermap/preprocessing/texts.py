"""Texts as vectors, by a sentence embedding model."""

import logging
import os
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

from steermap.preprocessing.text_encoder import encode
from steermap.preprocessing.text_models import (
    DEFAULT_MODEL,
    MULTILINGUAL_MODEL,
    TextModel,
    find_model,
)
from steermap.preprocessing.vector_cache import VectorCache
from steermap.runtime.arguments import argument
from steermap.runtime.notices import warn
from steermap.runtime.progress import stage
from steermap.runtime.wording import counted
from steermap.validation.matrix import Array

log = logging.getLogger(__name__)

# A stopped run loses the work on at most this many texts.
_TEXTS_PER_STEP = 500


class TextEmbedder(TransformerMixin, BaseEstimator):
    """Turn texts into vectors with a sentence embedding model, on the CPU.

    A text gets the same vector in any batch. Vectors are kept in the user's cache folder, so no
    text is embedded twice. A warning counts the texts that are longer than the model reads, and
    those in a script that it does not know, which are compared by their spelling.

    It needs the extra ``text``. Progress goes to the logger "steermap", at the level INFO.

    Parameters
    ----------
    model : str or path-like, default="sentence-transformers/all-MiniLM-L6-v2"
        A model with an ONNX file: its name on the Hugging Face hub, from which it is downloaded
        once, or its folder. The default is for English.

    Examples
    --------
    >>> import steermap as sm
    >>> texts = ["Where is my card?", "My card has not arrived."]
    >>> sm.TextEmbedder().fit_transform(texts).shape
    (2, 384)
    """

    def __init__(self, model: str | os.PathLike[str] = DEFAULT_MODEL) -> None:
        self.model = model

    def fit(self, X: Any = None, y: Any = None) -> Self:
        """Do nothing, as the model is already trained.

        Parameters
        ----------
        X : array-like of shape (n_samples,), optional
            Ignored.
        y : None, optional
            Ignored.

        Returns
        -------
        self
            This transformer.

        Examples
        --------
        >>> import steermap as sm
        >>> sm.TextEmbedder().fit(["Where is my card?"])
        TextEmbedder()
        """
        return self

    def transform(self, X: Any) -> Array:
        """Embed texts.

        Parameters
        ----------
        X : array-like of shape (n_samples,) or (n_samples, 1)
            The texts. A missing one counts as empty.

        Returns
        -------
        ndarray of shape (n_samples, n_features)
            The vectors, as float32.

        Examples
        --------
        >>> import steermap as sm
        >>> sm.TextEmbedder().transform(["Where is my card?"]).shape
        (1, 384)
        """
        cells = np.asarray(X, dtype=object)
        if cells.shape[1:] not in ((), (1,)) or not cells.ndim or not cells.size:
            raise ValueError(f"expected a list or one column of texts; got the shape {cells.shape}")
        return embed(find_model(self.model), list(map(_as_text, cells.ravel())))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit, tags.input_tags.string, tags.input_tags.two_d_array = False, True, False
        return tags


def embed(model: TextModel, texts: list[str]) -> Array:
    """Return a vector for each text. The model is loaded only if the cache lacks some."""
    texts = [text.strip() for text in texts]
    cache, distinct = VectorCache(model.fingerprint), dict.fromkeys(texts)
    found = cache.get(distinct)
    if new := sorted((text for text in distinct if text not in found), key=len):
        cached = f", besides {len(found):,} from the cache" if found else ""
        log.info(f"Embedding {counted(len(new), 'text')} with {model.name}{cached}.")
        with stage("Embedding", by_tasks=False) as embedding:
            for start in range(0, len(new), _TEXTS_PER_STEP):
                embedding.done = start / len(new)
                cache.add(encoded := encode(model, new[start : start + _TEXTS_PER_STEP]))
                found |= encoded
    vectors, are_cut, are_unread = zip(*(found[text] for text in texts), strict=True)
    if any(are_cut):
        warn(
            f"cut {counted(sum(are_cut), 'text')} short, as {model.name} reads only the first "
            f"{model.max_tokens:,} tokens"
        )
    if any(are_unread):
        remedy = argument("embedder", MULTILINGUAL_MODEL)
        warn(
            f"{model.name} cannot read the script of {counted(sum(are_unread), 'text')}. These "
            "are placed by their spelling, not their meaning."
            + f" For other languages, pass {remedy}."
            * (model.name != MULTILINGUAL_MODEL)
        )
    return np.array(vectors, np.float32)


def _as_text(cell: Any) -> str:
    is_missing = cell is None or str(cell != cell) != "False"  # pandas' NA has no truth value.
    return "" if is_missing else str(cell).encode(errors="replace").decode()
