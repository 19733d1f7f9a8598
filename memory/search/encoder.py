"""The model: where it lies, fetching it, and turning text into a vector. Its libraries are slow to import."""

import hashlib
import logging
import os
import threading
from functools import cached_property, lru_cache
from itertools import combinations
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING

import xxhash
from django.conf import settings

from alembic_client.errors import Conflict
from alembic_client.text import shorten
from memory.search.language import is_english
from memory.search.passages import RECIPE

if TYPE_CHECKING:
    from numpy import ndarray

logger = logging.getLogger(__name__)
MAX_TOKENS = 256
_TOKENIZER = "tokenizer.json"
_WEIGHTS = tuple(
    f"{folder}model{kind}.onnx" for folder in ("onnx/", "") for kind in ("_quantized", "_quint8_avx2", "")
)
_UNRELATED_TEXTS = (
    "We left RabbitMQ because the queue lost jobs.",
    "Prices are whole cents, never floats.",
    "We deploy to production on Tuesdays only.",
    "Start the suite with make check.",
    "Only staff with a company account can log in.",
    "Log files are deleted after thirty days.",
    "The interface uses the brand's dark green.",
    "Each row makes its own database query, which takes seconds.",
)
_UNRELATED = 0.097
"""The default model's mean cosine between those. Every threshold and weight is on its scale."""
_TRANSLATIONS = ("Мы никогда не выпускаем обновления по пятницам.", "我们从不在星期五发布更新。")
_TRANSLATED, _SAME_MEANING = "We never release updates on Fridays.", 0.5
_loading = threading.Lock()
_loaded: dict[str, "Encoder"] = {}


class Encoder:
    """A sentence-transformers model on ONNX, with mean pooling."""

    def __init__(self, folder: Path, weights: Path) -> None:
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Idle threads would spin.
        import onnxruntime
        from tokenizers import Tokenizer

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])
        self._inputs = [one.name for one in self._session.get_inputs()]
        self._tokenizer = Tokenizer.from_file(str(folder / _TOKENIZER))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(MAX_TOKENS)
        with weights.open("rb") as file:
            self.digest: str = hashlib.file_digest(file, lambda: xxhash.xxh3_128(RECIPE)).hexdigest()

    def knows(self, text: str) -> bool:
        """Return whether this text's vector would mean anything. To an English model all other texts are alike."""
        return is_english(text, self._has_word) or self._is_multilingual

    def _has_word(self, word: str) -> bool:
        return self._tokenizer.token_to_id(word) is not None

    @cached_property
    def _is_multilingual(self) -> bool:
        meant = self.encode(_TRANSLATED)
        return all(self.rescale(self.encode(one) @ meant) > _SAME_MEANING for one in _TRANSLATIONS)

    def rescale(self, cosines: "ndarray") -> "ndarray":
        """Put this model's cosines on the default model's scale. Some models give no two texts less than 0.7."""
        scaled: ndarray = 1 - (1 - cosines) * ((1 - _UNRELATED) / (1 - self._unrelated))
        return scaled

    @cached_property
    def _unrelated(self) -> float:
        vectors = list(map(self.encode, _UNRELATED_TEXTS))
        return fmean(float(one @ other) for one, other in combinations(vectors, 2))

    def encode(self, text: str) -> "ndarray":
        """Return a text's vector, of length 1. No batches: an 8-bit model's result depends on the rest of one."""
        import numpy

        tokens = self._tokenizer.encode(text[: MAX_TOKENS * 10])
        given = {
            "input_ids": tokens.ids,
            "attention_mask": tokens.attention_mask,
            "token_type_ids": tokens.type_ids,
        }
        feed = {name: numpy.array([given[name]], numpy.int64) for name in self._inputs}
        mean = self._session.run(None, feed)[0][0].mean(axis=0)
        unit: ndarray = mean / (numpy.linalg.norm(mean) or 1)
        return unit


def is_off() -> bool:
    return bool(settings.EMBEDDING_MODEL.lower() == "off")


def _is_folder() -> bool:
    name: str = settings.EMBEDDING_MODEL
    return name.startswith((".", "~")) or Path(name).is_absolute() or Path(name).is_dir()


def find_folder() -> Path:
    name: str = settings.EMBEDDING_MODEL
    return Path(name).expanduser() if _is_folder() else Path(settings.HOME, "models", name.replace("/", "--"))


def find_weights() -> Path | None:
    """Return the file of weights, or None until the whole model is here."""
    if is_off() or not ((folder := find_folder()) / _TOKENIZER).is_file():
        return None
    return next((folder / name for name in _WEIGHTS if (folder / name).is_file()), None)


def load_encoder() -> Encoder | None:
    """Return the encoder, or None if the model is off, missing or broken. Search then goes by words."""
    if (name := settings.EMBEDDING_MODEL) not in _loaded and (weights := find_weights()):
        with _loading:
            if encoder := _load(find_folder(), weights, weights.stat().st_mtime_ns):
                _loaded[name] = encoder
    return _loaded.get(name)


@lru_cache(1)
def _load(folder: Path, weights: Path, changed: int) -> Encoder | None:
    try:
        encoder = Encoder(folder, weights)
        encoder.encode("A trial.")
    except Exception as error:  # Each library has errors of its own.
        logger.warning("The embedding model in %s can't be loaded: %s", folder, shorten(str(error), 200))
        return None
    return encoder


def fetch_encoder() -> Encoder:
    """Download the model if it is missing."""
    if is_off():
        raise Conflict("ALEMBIC_EMBEDDING_MODEL is off, so search goes by words alone. Unset it to embed.")
    if not (find_weights() or _is_folder()):
        _download(settings.EMBEDDING_MODEL, find_folder())
    if (encoder := load_encoder()) is None:
        raise Conflict(
            f"{find_folder()} holds no usable {_TOKENIZER} and model.onnx. Correct it, or ALEMBIC_EMBEDDING_MODEL."
        )
    return encoder


def _download(name: str, folder: Path) -> None:
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    from huggingface_hub import hf_hub_download, list_repo_files

    logger.warning("Fetching the embedding model %s, once. Until it is here, search goes by words.", name)
    try:
        offered = list_repo_files(name)
        for file in (_TOKENIZER, next(one for one in _WEIGHTS if one in offered)):
            hf_hub_download(name, file, local_dir=folder)
    except Exception as error:
        raise Conflict(
            f"The embedding model {name} could not be fetched ({type(error).__name__}). "
            "Set ALEMBIC_EMBEDDING_MODEL to a folder that holds it, or to off."
        ) from None
