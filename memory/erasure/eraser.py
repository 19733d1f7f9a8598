"""Recognising erased text in what other apps keep, by the remnants of one erasure."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from functools import cached_property
from itertools import chain

from ahocorasick_rs import AhoCorasick
from django.db.models import Model
from more_itertools import chunked

from alembic_client.names import ERASED
from alembic_client.terms import content_terms
from foundation.accounts.actors import COMMAND_LINE
from foundation.db import any_of, scan
from foundation.jobs.models import Job
from memory import index, storage
from memory.access import memory_lock
from memory.core.records import Origin, Original, Status, searchable_texts
from memory.erasure.reach import find_reach
from memory.erasure.tombstones import Purge, erase_derived
from memory.models import Record, Remnant, TurnAction
from memory.provenance.exposures import list_exposures
from memory.queries import list_space_names

MIN_LITERAL = 12
OPENING = 32


class Eraser:
    """The finder of an erasure's copies. It keeps all in the remnants, so another can go on if it is killed."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.expired_in = Purge(**job.params).expired_in
        self.remnants = Remnant.objects.filter(job=job)
        self.records = Record.objects.filter(remnant__job=job)
        self.gone = set(self.remnants.values_list("record", flat=True))
        self.named = set(self.remnants.filter(is_named=True).values_list("record", flat=True))
        """Those of `gone` that the admin chose. The others went as copies."""
        self.scrubbed: set[Model] = set()
        """The runs and chats that are clean of all that is `gone` so far."""
        self.busy: set[Model] = set()
        """Those that were in a turn, and are left for the next pass."""
        self.spared: set[int] = set()
        """Approved proposals that repeat the text, which are reported and left."""
        self._unique: dict[str, bool] = {}

    def originals(self, keys: Collection[int]) -> Iterator[list[Original]]:
        """These records as they were, a batch at a time."""
        columns = [name if name in ("pk", "text", "data") else f"record__{name}" for name in Original._fields]
        for some in chunked(sorted(keys), storage.BATCH):
            yield list(map(Original._make, self.remnants.filter(pk__in=any_of(some)).values_list(*columns)))

    def find_lines(self, **viewer: Model) -> set[int]:
        """The lines of a run's or a segment's prompt that show erased records."""
        return set(filter(None, list_exposures(self.records).filter(**viewer).values_list("line", flat=True)))

    def erase_copies(self, records: list[Record]) -> None:
        """Erase write-backs and proposals that repeat the text. An approved one goes only if the person chose that."""
        if not records:
            return
        spaces = set(self.remnants.filter(is_named=True).values_list("record__space", flat=True).distinct())
        with memory_lock():
            found = Record.objects.with_status().filter(
                pk__in=any_of(one.pk for one in records), erasure=None
            )
            shared = find_reach(found).shared + [one for one in found if one.status == Status.APPROVED]
            going = [one for one in found if one not in shared]
            if Purge(**self.job.params).with_shared:
                going += shared
            else:
                self.spared.update(one.pk for one in shared)
            self.gone.update(erase_derived(going, self.job, spaces))

    @cached_property
    def texts(self) -> set[str]:
        """What the named records said."""
        rows = self.remnants.filter(is_named=True).exclude(text=ERASED).values_list("text", "data")
        return {text for row in scan(rows, storage.BATCH) for text in searchable_texts(*row)}

    @cached_property
    def words(self) -> set[str]:
        """The words of the erased texts and of their actions.

        Actions are no `texts`, since anyone may run a command.
        """
        actions = TurnAction.objects.filter(turn__remnant__job=self.job, turn__remnant__is_named=True)
        done = chain.from_iterable(scan(actions.values_list("input", "description", "error"), storage.BATCH))
        return set(chain.from_iterable(map(str.split, chain(self.texts, done))))

    @cached_property
    def _terms(self) -> set[str]:
        return content_terms(" ".join(self.words))

    @cached_property
    def _openings(self) -> tuple[AhoCorasick, list[list[str]]]:
        """A search for all of the texts' openings at once, and the texts that have each."""
        texts = defaultdict(list)
        for text in self.texts:
            if len(text) >= MIN_LITERAL:
                texts[text[:OPENING]].append(text)
        return AhoCorasick(list(texts)), list(texts.values())

    def whole_texts_in(self, text: str) -> set[str]:
        search, texts = self._openings
        found = search.find_matches_as_indexes(text, overlapping=True)
        return {erased for number, at, _ in found for erased in texts[number] if text.startswith(erased, at)}

    def taints(self, text: str, context: str = "") -> bool:
        """Whether `text` repeats an erased text, or a word of one that `context` could not have given it."""
        return self.test_against(context)(text)

    def test_against(self, context: str) -> Callable[[str], bool]:
        """Return a test like `taints`, for many texts with one context."""
        known = content_terms(context)
        return lambda text: bool((content_terms(text) & self._terms) - known or self.whole_texts_in(text))

    def strike(self, text: str) -> str:
        """Take out of what a person typed both whole erased texts, and words that only they held."""
        for erased in sorted(self.whole_texts_in(text), key=len, reverse=True):
            text = text.replace(erased, ERASED)
        return re.sub(
            r"\w[\w.@-]{4,}\w", lambda word: ERASED if self._was_only_there(word[0]) else word[0], text
        )

    def _was_only_there(self, word: str) -> bool:
        terms = content_terms(word)
        if word not in self._unique and terms and terms <= self._terms:
            sources = Record.objects.filter(origin__in=(Origin.IMPORTED, Origin.WRITTEN)).exclude(
                data__has_key="supersedes"
            )
            self._unique[word] = not index.rank(
                sources, spaces=list_space_names(COMMAND_LINE), terms=[max(terms, key=len)], limit=1
            )
        return self._unique.get(word, False)
