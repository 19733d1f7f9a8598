"""The work of embedding: reviewed memory first, then the newest turns, in steps that keep nobody waiting."""

import logging
import os
import sys
import threading
import time
import uuid
from collections.abc import Iterator
from datetime import timedelta

from django.conf import settings
from django.db import connection
from django.db.models import Q, Sum
from django.utils import timezone
from typing_extensions import TypedDict

from alembic_client.errors import AlembicError
from alembic_client.progress import Progress, no_progress
from foundation.db import any_of, release_connection
from memory.access import memory_lock
from memory.core.records import searchable_texts
from memory.models import Record, Tally, TurnAction
from memory.search import queue
from memory.search.encoder import Encoder, fetch_encoder, find_weights, is_off, load_encoder
from memory.search.groups import term_prefix
from memory.search.models import Embedding, Unembedded, Vector
from memory.search.passages import split_passages
from memory.search.vectors import pack

logger = logging.getLogger(__name__)
LOOK_EVERY_SECONDS, FETCH_AGAIN_SECONDS, STEP_SECONDS = 2, 3600, 1.0
HELD_FOR = timedelta(seconds=20)
_RECORDS_IN_A_STEP = 64


class IndexOut(TypedDict):
    model: str | None
    """None if it is off."""
    indexed: int
    left: int
    by_meaning: bool
    """Whether the model is here. Without it, search goes by words alone."""


def describe_index() -> IndexOut:
    total, left = Tally.objects.aggregate(count=Sum("count"))["count"] or 0, queue.count_left()
    model, is_here = None if is_off() else settings.EMBEDDING_MODEL, not _find_obstacle()
    return {"model": model, "indexed": total - left, "left": left if model else 0, "by_meaning": is_here}


def _find_obstacle() -> str:
    if is_off():
        return "Search goes by words alone, because the embedding model is off."
    if not find_weights():
        return "Search goes by words alone until the embedding model is here. `alembic index` fetches it."
    if (encoder := load_encoder()) is None:
        return "Search goes by words alone, because the embedding model can't be loaded. `alembic index` says more."
    if Embedding.objects.exclude(model=encoder.digest).exists() and Vector.objects.exists():
        return (
            "Search goes by words alone, because another model made the index. `alembic index` rebuilds it."
        )
    return ""


def explain_index() -> str:
    """What a searcher should know, or "" if search goes by meaning over nearly everything."""
    if obstacle := _find_obstacle():
        return obstacle
    left = queue.count_left()
    if left > 0:
        return f"Records that are found only by their words until they are embedded: {left:,}."
    return ""


def embed_all(progress: Progress = no_progress) -> IndexOut:
    """Embed all waiting records in this process, beside any other process that does the same."""
    if not is_off():
        encoder, done = fetch_encoder(), 0
        queue.start_with(encoder.digest)
        while count := _step(encoder):
            done += count
            progress(done, done + queue.count_left(), "Embedding")
    return describe_index()


def _step(encoder: Encoder) -> int:
    """Embed the next few waiting records, and return how many were dealt with."""
    queue.take_in_news()
    keys = list(
        Unembedded.objects.order_by("-rank", "-at").values_list("record", flat=True)[:_RECORDS_IN_A_STEP]
    )
    state = Embedding.objects.filter(model=encoder.digest).first()
    if not (keys and state):
        return 0
    records, deadline = Record.objects.in_bulk(keys), time.monotonic() + STEP_SECONDS
    made: dict[int, list[Vector]] = {}
    had = _list_vectors(keys)
    for key in keys:
        partition, passages = (
            term_prefix(records[key].space, records[key].store),
            list(_list_passages(records[key])),
        )
        release_connection()
        made[key] = [
            Vector(record_id=key, action=action, shelf=partition, **pack(encoder.encode(text)))
            for action, text in passages
        ]
        if time.monotonic() > deadline:
            break
    with memory_lock():  # Meanwhile a record may have been erased, moved or embedded, or have gained actions.
        if Embedding.objects.filter(epoch=state.epoch).exists():
            waiting = Unembedded.objects.filter(record__in=any_of(made))
            changed = {key for key, _ in had ^ _list_vectors(keys)}
            same = [
                key
                for key, space in waiting.values_list("record", "record__space")
                if space == records[key].space and key not in changed
            ]
            Vector.objects.bulk_create(vector for key in same for vector in made[key])
            grown = TurnAction.objects.filter(pk__gt=state.last_action).values("turn")
            waiting.filter(record__in=any_of(same)).exclude(record__in=grown).delete()
    return len(made)


def _list_vectors(keys: list[int]) -> set[tuple[int, int]]:
    return set(Vector.objects.filter(record__in=any_of(keys)).values_list("record", "pk"))


def _list_passages(record: Record) -> Iterator[tuple[int | None, str]]:
    """Yield a record's passages that have no vector yet, each with its action's number."""
    done = set(Vector.objects.filter(record=record).values_list("action", flat=True))
    if None not in done:
        yield from ((None, one) for one in split_passages(list(searchable_texts(record.text, record.data))))
    for action in TurnAction.objects.filter(turn=record, is_indexed=True):
        if action.number not in done:
            yield action.number, split_passages([action.deed.words])[0]


def start_embedding() -> None:
    """Start embedding in the background of a server or a worker.

    Each process fetches the model, and one at a time embeds.
    """
    if not is_off():
        threading.Thread(target=_keep_up, name="embedder", daemon=True).start()


def _keep_up() -> None:
    if sys.platform == "linux":  # Elsewhere it would hold for the whole process.
        os.setpriority(os.PRIO_PROCESS, threading.get_native_id(), 19)
    holder, is_started = uuid.uuid4().hex, False
    while True:
        pause: float = LOOK_EVERY_SECONDS
        try:
            encoder = fetch_encoder()
            if (
                not is_started
            ):  # Only once, or processes that name different models would undo each other's work.
                queue.start_with(encoder.digest)
                is_started = True
            queue.take_in_news()
            while Unembedded.objects.exists() and _hold(holder, encoder) and _step(encoder):
                pass
        except AlembicError as error:
            logger.warning("%s", error)
            pause = FETCH_AGAIN_SECONDS
        except Exception as error:  # Such as a database that is restarting.
            logger.warning("Embedding failed, and will be tried again: %s", error)
        finally:
            connection.close()
        time.sleep(pause)


def _hold(holder: str, encoder: Encoder) -> bool:
    is_free = Q(holder=holder) | Q(held_until=None) | Q(held_until__lt=timezone.now())
    return bool(
        Embedding.objects.filter(is_free, model=encoder.digest).update(
            holder=holder, held_until=timezone.now() + HELD_FOR
        )
    )
