"""Finding by meaning a record that has no asks yet, where the embedding model is installed. It sets up no Django."""

from collections.abc import Collection

from alembic_client.copy import Copy, Entry
from alembic_client.cues.words import split_request

FLOOR = 0.4
EMBEDDED_AT_ONCE = 60
_MAX_PARTS = 5


def find_by_meaning(copy: Copy, projects: Collection[int], request: str) -> Entry | None:
    """The record without asks that is nearest to a request, if it is near and the model knows their language."""
    if not (vectors := embed_waiting(copy, projects, EMBEDDED_AT_ONCE)):
        return None
    import numpy

    from memory.search.encoder import load_encoder

    encoder = load_encoder()
    assert encoder
    if not (parts := list(filter(encoder.knows, split_request(request)[:_MAX_PARTS]))):
        return None
    asked = numpy.array(list(map(encoder.encode, parts)))
    stored = numpy.array(
        [numpy.frombuffer(vector, numpy.float16) for vector in vectors.values()], numpy.float32
    )
    cosines = encoder.rescale((stored @ asked.T).max(axis=1))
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
    texts = {key: " ".join([entry["text"], *entry["details"]]) for key, entry in waiting.items()}
    fresh = {
        key: encoder.encode(text).astype("float16").tobytes() if encoder.knows(text) else b""
        for key, text in texts.items()
    }
    copy.write_vectors(fresh, encoder.digest)
    return {key: vector for key, vector in (vectors | fresh).items() if vector}
