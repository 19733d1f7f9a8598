"""The work of embedding: reviewed memory first, then the newest turns, in steps that keep nobody waiting."""

import logging
import os
import sys
import threading
import time
import uuid
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

from django.conf import settings
from django.db import connection
from django.db.models import Q, Sum
from django.utils import timezone
from more_itertools import chunked, map_reduce
from typing_extensions import TypedDict

from alembic_client.errors import AlembicError
from alembic_client.progress import Progress, no_progress
from foundation.db import any_of, release_connection
from memory.access import memory_lock
from memory.core.records import Store, searchable_texts
from memory.models import Record, Tally, TurnAction
from memory.search import queue
from memory.search.encoder import Encoder, fetch_encoder, find_weights, is_off, load_encoder
from memory.search.groups import term_prefix
from memory.search.models import Embedding, Unembedded, Vector
from memory.search.passages import split_action, split_passages, split_turn
from memory.search.vectors import pack

logger = logging.getLogger(__name__)
LOOK_EVERY_SECONDS, FETCH_AGAIN_SECONDS, STEP_SECONDS = 2, 3600, 1.0
HELD_FOR = timedelta(seconds=20)
_RECORDS_IN_A_STEP, _RECORDS_AT_ONCE = 128, 32
_MAX_THREADS = 8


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
        return "Search goes by words alone, because another model or release made the index. Run `alembic index`."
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
        with ThreadPoolExecutor(_count_cores()) as threads:
            while count := _step(encoder, threads.map):
                done += count
                progress(done, done + queue.count_left(), "Embedding")
    return describe_index()


def _count_cores() -> int:
    """How many passages to embed at once. Each takes one thread, which wastes less than sharing one among several."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
    return min(cores or 1, _MAX_THREADS)


def _step(encoder: Encoder, spread: Callable[..., Iterable[dict[str, bytes]]]) -> int:
    """Embed the next few waiting records, and return how many were dealt with. `spread` is a `map` over threads."""
    queue.take_in_news()
    keys = list(
        Unembedded.objects.order_by("-rank", "-at").values_list("record", flat=True)[:_RECORDS_IN_A_STEP]
    )
    state = Embedding.objects.filter(model=encoder.digest).first()
    if not (keys and state):
        return 0
    had, records = _list_vectors(keys), Record.objects.in_bulk(keys)
    passages = _list_passages([records[key] for key in keys])
    release_connection()
    made: dict[int, list[Vector]] = {}
    deadline = time.monotonic() + STEP_SECONDS
    for some in chunked(keys, _RECORDS_AT_ONCE):
        texts = list({text for key in some for _, text in passages[key] if encoder.knows(text)})
        packed = dict(zip(texts, spread(lambda text: pack(encoder.encode(text)), texts), strict=True))
        for key in some:
            shelf = term_prefix(records[key].space, records[key].store)
            made[key] = [
                Vector(record_id=key, action=action, shelf=shelf, **packed[text])
                for action, text in passages[key]
                if text in packed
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


def _list_passages(records: list[Record]) -> dict[int, list[tuple[int | None, str]]]:
    """Return each record's passages that have no vector yet, with their actions' numbers."""
    among = any_of(record.pk for record in records)
    done = set(Vector.objects.filter(record__in=among).values_list("record", "action"))
    actions = map_reduce(TurnAction.objects.filter(turn__in=among), lambda action: action.turn_id)
    passages = {}
    for record in records:
        deeds = actions.get(record.pk, [])
        if record.store == Store.TRANSCRIPT:
            own = split_turn(
                record.text, announces_action=bool(deeds) and record.data.get("role") == "assistant"
            )
        else:
            own = split_passages(list(searchable_texts(record.text, record.data)))
        parts = [(None, own), *((one.number, split_action(one.deed)) for one in deeds if one.is_indexed)]
        passages[record.pk] = [
            (number, text) for number, texts in parts if (record.pk, number) not in done for text in texts
        ]
    return passages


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
            # They inherit this thread's priority. Half of the cores are left to pages and jobs.
            with ThreadPoolExecutor(max(_count_cores() // 2, 1)) as threads:
                while Unembedded.objects.exists() and _hold(holder, encoder) and _step(encoder, threads.map):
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
