"""Records that make memory larger and no better, each with the one action that mends it."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import Literal, NamedTuple

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone
from more_itertools import flatten, map_reduce

from alembic_client.answers import Use
from alembic_client.errors import Conflict
from alembic_client.text import counted, quoted
from foundation.accounts.actors import Actor
from foundation.accounts.models import Role
from foundation.db import any_of
from memory import services
from memory.access import memory_lock
from memory.core.closeness import subject_terms
from memory.core.quoting import has_negation
from memory.core.records import KNOWLEDGE
from memory.cues.services import set_cues
from memory.models import CueSet, Exposure, Record, RecordQuerySet, UseCount
from memory.projects.models import project_key
from memory.provenance.lineage import SOUND
from memory.provenance.uses import count_by_use
from memory.queries import list_records
from memory.review.repeats import MAX_COMPARED, Comparable, group_alike

UNUSED_FOR = timedelta(days=30)
LEAST_STOPS, MAX_LISTED = 3, 50
_RELATIONS = {"before", "after", "over", "under", "above", "below", "only", "unless"}
"""Small words that change what a rule says."""
Kind = Literal["overridden", "same", "unused"]


class Clutter(NamedTuple):
    kind: Kind
    record: Record
    reason: str
    kept: Record | None = None
    """For one that says the same as another record, that record."""


def list_clutter(actor: Actor, project: str = "") -> list[Clutter]:
    standing = list_records(actor=actor, project=project).filter(store__in=KNOWLEDGE).in_status(*SOUND)
    return [*_list_overridden(standing), *_list_same(standing), *_list_unused(standing)]


def _list_overridden(standing: RecordQuerySet) -> Iterator[Clutter]:
    repeated = {
        key
        for rows in (Exposure.objects, UseCount.objects)
        for key in rows.filter(use=Use.REPEAT).values_list("record", flat=True)
    }
    counts = count_by_use(repeated)
    keys = [key for key in repeated if counts[key][Use.REPEAT] >= counts[key][Use.STOP] >= LEAST_STOPS]
    for record in standing.filter(pk__in=any_of(keys))[:MAX_LISTED]:
        if {"commands", "code"} & (record.when or {}).keys():
            stops = counted(counts[record.pk][Use.STOP], "call")
            yield Clutter("overridden", record, f"It stopped {stops}, and the agent repeated every one.")


def _list_same(standing: RecordQuerySet) -> Iterator[Clutter]:
    rows = standing.order_by("-id").values_list("pk", "text", project_key(), "space", "session")[
        :MAX_COMPARED
    ]
    groups = _group_same(tuple(sorted(Comparable(*row) for row in rows)))
    records = standing.in_bulk([key for keys in groups[:MAX_LISTED] for key in keys])
    for keys in groups[:MAX_LISTED]:
        *others, kept = sorted((records[key] for key in keys if key in records), key=_rank_for_keeping)
        for record in others:
            if _adds_nothing(record, kept):
                yield Clutter("same", record, "Another record seems to say the same.", kept)


def _group_same(compared: tuple[Comparable, ...]) -> list[Sequence[int]]:
    """Group the records that are alike, and those that are too short for that but have the same words."""
    alike = [keys for keys in group_alike(compared) if len(keys) > 1]
    taken = set(flatten(alike))
    by_words = map_reduce(
        (one for one in compared if one.key not in taken),
        lambda one: (one.project, one.space, tuple(re.findall(r"\w[\w+#]*", one.text.casefold()))),
        lambda one: one.key,
    )
    return [*alike, *(keys for keys in by_words.values() if len(keys) > 1)]


def _adds_nothing(record: Record, kept: Record) -> bool:
    """Whether nothing is lost with a record. Opposites are near in meaning, so its words are compared."""
    return (
        record.space == kept.space
        and (not record.when or record.when == kept.when)
        and has_negation(record.text) == has_negation(kept.text)
        and _has_words_in_order(kept.text, record.text)
        and set(re.findall(r"\d+", record.text)) <= set(re.findall(r"\d+", kept.text))
    )


def _has_words_in_order(text: str, part: str) -> bool:
    """Whether a text has another's main words in their order. "Tabs over spaces" isn't "spaces over tabs"."""
    held = _list_words(text)
    return all(word in held for word in _list_words(part))  # Each search goes on from the last one's find.


def _list_words(text: str) -> Iterator[str]:
    for word in text.split():
        yield from sorted(subject_terms(word) | ({word.lower()} & _RELATIONS))


def _rank_for_keeping(record: Record) -> tuple[bool, bool, datetime, int]:
    return bool(record.when), record.is_pinned, record.at, record.pk


def _list_guards() -> QuerySet[CueSet]:
    """The cues that stop calls. Their record does its job also while nobody goes against it."""
    return CueSet.objects.filter(is_current=True, when__has_any_keys=["commands", "code"])


def _list_unused(standing: RecordQuerySet) -> Iterator[Clutter]:
    """The records that nobody was ever given, though agents in their project were given others for a month."""
    since = timezone.now() - UNUSED_FOR
    early = (Exposure.objects.filter(at__lt=since), UseCount.objects.all())
    served = {
        key
        for rows in early
        for key in rows.order_by().values_list(project_key("record__"), flat=True).distinct()
    }
    unused = standing.filter(recorded_at__lt=since).in_projects(served).exclude(Q(is_pinned=True))
    unused = unused.exclude(Exists(_list_guards().filter(record=OuterRef("pk"))))
    for rows in (Exposure.objects, UseCount.objects):
        unused = unused.exclude(Exists(rows.filter(record=OuterRef("pk"))))
    for record in unused.order_by("id")[: MAX_LISTED if served else 0]:
        yield Clutter(
            "unused", record, f"No agent or employee has been given it since {record.recorded_at:%Y-%m-%d}."
        )


def mend(*, actor: Actor, record: Record, kind: Kind, kept: str = "") -> str:
    """Take a record's one action, if it still applies, and say what was done. `kept` is the id that was shown."""
    actor.require(Role.MEMBER, "tidy memory")
    with memory_lock():
        found = (
            one for one in list_clutter(actor, record.project) if (one.record, one.kind) == (record, kind)
        )
        if not (one := next(found, None)) or (kept and one.kept and one.kept.ident != kept):
            raise Conflict(
                f"Record {quoted(record.ident)} is no longer listed for that, so nothing was changed."
            )
        space, ident = record.space, record.ident
        if one.kept:
            services.mark_superseded(
                actor=actor, space=space, ident=ident, by=one.kept.ident, reason="It says the same."
            )
            return "The other record stands in its place."
        if kind == "unused":
            services.retract_record(actor=actor, space=space, ident=ident, reason=one.reason)
            return "Retracted."
        # Without code, its paths would come to mean files that it is about.
        stopping = {"commands", "code", *(["paths"] if "code" in (record.when or {}) else [])}
        when = {name: cues for name, cues in (one.record.when or {}).items() if name not in stopping}
        set_cues(actor=actor, space=space, ident=ident, when=when)
        return "It stops no more calls, and is still given."
