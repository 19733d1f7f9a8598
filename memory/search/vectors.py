"""Finding the vectors that are nearest to a question.

The database holds them, so they are erased and backed up as text is, and it needs no extension. Each process keeps
only their signs, in a FAISS index for each partition that it has searched. The nearest by signs are then
measured in full.
"""

import threading
from array import array
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from operator import itemgetter
from typing import TYPE_CHECKING, Any, NamedTuple

from django.db import connection
from more_itertools import map_reduce

from foundation.db import any_of
from foundation.readings import once_per_reading
from memory.search.encoder import Encoder, is_off, load_encoder
from memory.search.models import Vector

if TYPE_CHECKING:
    from numpy import ndarray

_LOADED_AT_ONCE = 50_000


class Near(NamedTuple):
    record: int
    action: int | None
    cosine: float


def pack(vector: "ndarray") -> dict[str, bytes]:
    import numpy

    numbers = numpy.round(vector * (127 / (abs(vector).max() or 1))).astype(numpy.int8)
    return {"signs": numpy.packbits(vector > 0).tobytes(), "numbers": numbers.tobytes()}


@dataclass
class _Partition:
    """A deleted vector's signs stay here until the process ends. They lead to no row."""

    index: Any
    keys: "array[int]" = field(default_factory=lambda: array("q"))
    checked_at: int = 0
    """The highest key of any partition when this one was last brought up to date."""


_partitions: dict[tuple[str, str], _Partition] = {}
_lock = threading.Lock()


@lru_cache(16)
def _encode(encoder: Encoder, text: str) -> "ndarray":
    """Return a text's vector, which is cached. A prompt asks one question of several kinds of record."""
    return encoder.encode(text)


@once_per_reading
def _read_state() -> tuple[str, str, int]:
    with connection.cursor() as cursor:
        cursor.execute("SELECT model, epoch, (SELECT max(id) FROM memory_vector) FROM memory_embedding")
        return cursor.fetchone() or ("", "", 0)


class QueryVector:
    def __init__(self, encoder: Encoder, text: str, epoch: str, last_key: int) -> None:
        self._encoder, self._vector = encoder, _encode(encoder, text)
        self._epoch, self._last_key = epoch, last_key

    @classmethod
    def of(cls, text: str) -> "QueryVector | None":
        """Return a query's vector, or None where search must go by words."""
        if is_off():
            return None
        model, epoch, last_key = _read_state()
        encoder = load_encoder() if last_key else None
        if encoder and encoder.digest == model and encoder.knows(text):
            return cls(encoder, text, epoch, last_key)
        return None

    def find_nearest(self, partitions: Sequence[str], count: int) -> tuple[list[Near], bool]:
        """Return the `count` nearest vectors, best first, and whether there are more."""
        import numpy

        signs, found, size = numpy.packbits(self._vector > 0)[None], list[tuple[int, int]](), 0
        with _lock:
            for partition in self._load(partitions, signs.shape[1]):
                if partition.keys:
                    distances, places = partition.index.search(signs, min(count, len(partition.keys)))
                    found += zip(
                        distances[0].tolist(),
                        map(partition.keys.__getitem__, places[0].tolist()),
                        strict=True,
                    )
                    size += len(partition.keys)
        return self._measure("id", (key for _, key in sorted(found)[:count])), size > count

    def measure(self, records: Iterable[int]) -> list[Near]:
        """Measure all of these records' vectors against the query, and return them best first."""
        return self._measure("record_id", records)

    def _measure(self, column: str, keys: Iterable[int]) -> list[Near]:
        import numpy

        among = any_of(keys)
        with connection.cursor() as cursor:
            cursor.execute(
                f"SELECT record_id, action, numbers FROM memory_vector WHERE {column} IN ({among.sql or 'NULL'}) "
                "ORDER BY id",
                among.params,
            )
            rows = cursor.fetchall()
        numbers = numpy.frombuffer(b"".join([row[2] for row in rows]), numpy.int8)
        vectors = numbers.reshape(len(rows), len(self._vector)).astype(numpy.float32)
        lengths = numpy.sqrt(numpy.einsum("ij,ij->i", vectors, vectors))
        cosines = self._encoder.rescale(vectors @ self._vector / lengths)
        order = numpy.argsort(-cosines, kind="stable")
        return [
            Near(rows[at][0], rows[at][1], cosine)
            for at, cosine in zip(order.tolist(), cosines[order].tolist(), strict=True)
        ]

    def _load(self, names: Sequence[str], width: int) -> list[_Partition]:
        """Bring these partitions up to date. Those that were last read at the same point are read together."""
        import faiss
        import numpy

        faiss.omp_set_num_threads(1)
        for stale in [key for key in _partitions if key[0] != self._epoch]:
            del _partitions[stale]
        for name in names:
            if (self._epoch, name) not in _partitions:
                _partitions[self._epoch, name] = _Partition(faiss.IndexBinaryFlat(width * 8))
        partitions = {name: _partitions[self._epoch, name] for name in names}
        for start, behind in map_reduce(partitions, lambda name: partitions[name].checked_at).items():
            shelves = any_of(behind)
            for after in range(start, self._last_key, _LOADED_AT_ONCE):
                until = min(after + _LOADED_AT_ONCE, self._last_key)
                with connection.cursor() as cursor:
                    cursor.execute(
                        f"SELECT shelf, id, signs FROM memory_vector WHERE shelf IN ({shelves.sql}) "
                        "AND id > %s AND id <= %s ORDER BY shelf, id",
                        [*shelves.params, after, until],
                    )
                    loaded = map_reduce(cursor.fetchall(), itemgetter(0))
                for name, rows in loaded.items():
                    signs = numpy.frombuffer(b"".join([row[2] for row in rows]), numpy.uint8)
                    partitions[name].keys.extend([row[1] for row in rows])
                    partitions[name].index.add(signs.reshape(-1, width))
                for name in behind:
                    partitions[name].checked_at = until
        return [partitions[name] for name in names]


def find_mark(partitions: Iterable[str]) -> object:
    """Return a value that changes whenever a vector is added to one of these partitions."""
    if is_off() or not (names := sorted(set(partitions))):
        return None
    listed = "unnest(%s::text[]) AS value" if connection.vendor == "postgresql" else "json_each(%s)"
    with connection.cursor() as cursor:
        cursor.execute(
            f"SELECT epoch, (SELECT max((SELECT max(id) FROM memory_vector WHERE shelf = value)) FROM {listed}) "
            "FROM memory_embedding",
            any_of(names).params,
        )
        return cursor.fetchone()


def compare_records(records: Iterable[int]) -> Callable[[int, int], float | None]:
    """Return a function that gives the cosine of two of these records' main texts, if both have a vector."""
    rows = Vector.objects.filter(record__in=any_of(records), action=None).order_by("-id")
    stored = {} if is_off() else dict(rows.values_list("record", "numbers"))
    if not (stored and (encoder := load_encoder())):
        return lambda one, other: None
    import numpy

    numbers = {key: numpy.frombuffer(row, numpy.int8).astype(numpy.float32) for key, row in stored.items()}
    units = {key: vector / numpy.linalg.norm(vector) for key, vector in numbers.items()}
    return lambda one, other: (
        float(encoder.rescale(units[one] @ units[other])) if one in units and other in units else None
    )
