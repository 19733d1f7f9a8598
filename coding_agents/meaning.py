"""Finding by meaning a record that has no asks yet, where the embedding model is installed. It sets up no Django."""

import re
from collections.abc import Collection

from alembic_client.copy import Copy, Entry
from alembic_client.cues.words import split_request

FLOOR = 0.4
EMBEDDED_AT_ONCE = 60
_MAX_PARTS = 5
# The default model knows only English, and finds any two other texts alike.
_FOREIGN = re.compile(
    r"[^\W\x00-\x7f]|(?i:\b(?:que|de|da|dos|das|para|por|uma|nao|und|der|nicht|les|une|el|los)\b)"
)


def find_by_meaning(copy: Copy, projects: Collection[int], request: str) -> Entry | None:
    """The record without asks that is nearest to a request in English, if it is near."""
    is_foreign = len(_FOREIGN.findall(request[:2000])) * 12 > len(request[:2000].split())
    if is_foreign or not (vectors := embed_waiting(copy, projects, EMBEDDED_AT_ONCE)):
        return None
    import numpy

    from memory.search.encoder import load_encoder

    encoder = load_encoder()
    assert encoder
    asked = numpy.array([encoder.encode(part) for part in split_request(request)[:_MAX_PARTS]])
    stored = numpy.array(
        [numpy.frombuffer(vector, numpy.float16) for vector in vectors.values()], numpy.float32
    )
    cosines = (stored @ asked.T).max(axis=1)
    key = list(vectors)[int(cosines.argmax())]
    return copy.load([key]).get(key) if cosines.max() >= FLOOR else None


def embed_waiting(copy: Copy, projects: Collection[int] | None, limit: int | None) -> dict[int, bytes]:
    """Embed some more of the records that have no asks, and return the vectors of all that have one."""
    if not copy.has_records_without_asks(projects):
        return {}
    from memory.search.encoder import (
        load_encoder,  # It reads Django's settings, which take a while to import.
    )

    if (encoder := load_encoder()) is None:
        return {}
    vectors = copy.read_vectors(projects, encoder.digest)
    waiting = copy.load([key for key, vector in vectors.items() if vector is None][:limit])
    fresh = {
        key: encoder.encode(" ".join([entry["text"], *entry["details"]])).astype("float16").tobytes()
        for key, entry in waiting.items()
    }
    copy.write_vectors(fresh, encoder.digest)
    return {key: vector for key, vector in (vectors | fresh).items() if vector}
