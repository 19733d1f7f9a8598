"""The one exception to append-only. This removes text from records; each app above scrubs its own copies."""

import re
from collections.abc import Callable, Iterable
from typing import Any

from foundation.core.batches import batched
from memory import index, storage
from memory.core.records import ERASED, Origin, Status, Store, searchable_texts
from memory.core.terms import content_terms
from memory.models import Erasure, Record, Session
from memory.reading import list_agents

_MIN_LITERAL = 12


class Eraser:
    """One erasure, inside one transaction. It keeps what the records said, so that copies can be recognised."""

    def __init__(self, *, author: str, reason: str) -> None:
        self.author, self.reason = author, reason
        self.gone: dict[int, Record] = {}
        self.named: set[int] = set()
        """Those of `gone` that the admin chose. The others went as copies."""
        self.untitled: set[str] = set()
        """The ids of the sessions whose title went too."""
        self._terms: set[str] = set()
        self._texts: set[str] = set()
        self._unique: dict[str, bool] = {}

    def erase(self, records: Iterable[Record]) -> None:
        """Erase what an admin named, and the distilled records that quote it."""
        named = [record for record in records if not record.is_erased]
        for record in named:
            self.named.add(record.pk)
            texts = list(searchable_texts(record.text, record.data))
            self._terms.update(*map(content_terms, texts))
            self._texts.update(text for text in texts if len(text) >= _MIN_LITERAL)
        self.erase_copies(named)
        for agent in {record.agent for record in named}:
            distilled = Record.objects.with_status().filter(agent=agent, origin=Origin.DISTILLED)
            for some in batched([record.ident for record in named if record.agent == agent], storage.BATCH):
                self.erase_copies(distilled.filter(data__source__in=some))
            for session in storage.find_sessions(agent, (record.session for record in named)).values():
                opening = session.title.removesuffix("…")
                is_opening = opening and any(" ".join(one.text.split()).startswith(opening) for one in named)
                if is_opening or self.taints(
                    session.title, " ".join(session.records.values_list("text", flat=True))
                ):
                    self._untitle(session)

    def erase_session(self, session: Session) -> None:
        self.erase(session.records)
        session.project = session.model = ""
        session.is_erased = True
        self._untitle(session)

    def erase_copies(self, records: Iterable[Record]) -> None:
        for record in [record for record in records if record.pk not in self.gone and not record.is_erased]:
            self.gone[record.pk] = record
            with storage.writing_to(record.agent):
                self._blank(record)

    def taints(self, text: str, context: str = "") -> bool:
        """Whether `text` repeats an erased text, or a word of one that `context` could not have given it."""
        return self.test_against(context)(text)

    def test_against(self, context: str) -> Callable[[str], bool]:
        """`taints`, for many texts with one context."""
        telling = self._terms - content_terms(context)
        return lambda text: (
            not telling.isdisjoint(content_terms(text)) or any(erased in text for erased in self._texts)
        )

    def strike(self, text: str) -> str:
        """Take out of what a person typed both whole erased texts, and words that only they held."""
        for erased in sorted((erased for erased in self._texts if erased in text), key=len, reverse=True):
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
                sources, agents=list_agents(), terms=[max(terms, key=len)], limit=1
            )
        return self._unique.get(word, False)

    def find_copies(self) -> list[Record]:
        """Other records that hold the same words. They are someone's own, so the admin decides about each."""
        standing, agents = Record.objects.with_status(), list_agents()
        copies: dict[int, Record] = {}
        for text in sorted(self._texts, key=len, reverse=True)[:20]:
            ranked = index.rank(standing, agents=agents, terms=sorted(content_terms(text))[:30], limit=20)
            copies |= {pk: record for pk, record in standing.in_bulk(ranked).items() if text in record.text}
        for record in self.gone.values():  # Such as a reviewer's own wording of an erased claim.
            if record.store != Store.TRANSCRIPT:
                successors = standing.filter(agent=record.agent, ident__in=record.events.values("successor"))
                copies |= {successor.pk: successor for successor in successors if self.taints(successor.text)}
        return list(copies.values())

    def _blank(self, record: Record) -> None:
        index.remove_record(record)
        Erasure.objects.create(record_id=record.pk, author=self.author, reason=self.reason)
        if record.text != ERASED:
            Record.objects.filter(pk=record.pk).update(text=ERASED, data=_what_stays(record))
        record.events.update(reason="")
        storage.add_event(record, Status.RETRACTED, self.author)
        record.comments.all().delete()

    def _untitle(self, session: Session) -> None:
        session.title = ERASED
        session.save()
        self.untitled.add(session.ident)


def _what_stays(record: Record) -> dict[str, Any]:
    kept = {
        key: record.data[key] for key in ("role", "at_inferred", "source", "supersedes") if key in record.data
    }
    if record.origin == Origin.DISTILLED:
        marks = [tag for tag in record.data["associations"] if tag.startswith(("distilled:", "session:"))]
        kept |= {"quote": ERASED, "associations": marks}
    return kept
