"""Finding sessions, and confirming a previewed import of them."""

from collections.abc import Collection, Sequence
from typing import Any

from django.core.files.uploadedfile import SimpleUploadedFile, UploadedFile
from django.db.models import Case, Q, QuerySet, When

from alembic_client.errors import Invalid, NotFound
from alembic_client.histories.readers import meeting
from alembic_client.terms import best_passage, held_terms, query_terms
from alembic_client.text import clean, quoted
from foundation.accounts.actors import Actor
from foundation.accounts.models import Role
from foundation.db import any_of
from foundation.jobs.models import Job
from foundation.uploads.services import confirm_import, start_import
from memory.core.records import Store
from memory.models import Session
from memory.projects.placements import find_keys
from memory.queries import search_records
from memory.spaces.services import open_history_space

KIND = "sessions.import"
_SEARCHED_TURNS = 200
_SNIPPET = 200


def list_sessions(
    *, actor: Actor, q: str = "", space: str = "", source: str = "", project: str = ""
) -> QuerySet[Session]:
    """Sessions, newest first, or with a query best first.

    Those whose title, folder, id, branch or person it names come first, and then the sessions of the best turns.
    """
    given = {"space": space, "source": source}
    sessions = (
        Session.objects.visible_to(actor)
        .exclude(is_example=True, is_erased=True)
        .filter(**{key: clean(value) for key, value in given.items() if value})
    )
    if project:
        sessions = sessions.filter(project__in=find_keys([project]))
    if query := clean(q).strip():
        turns = search_records(query, actor=actor, limit=_SEARCHED_TURNS, space=space, store=Store.TRANSCRIPT)
        named = (
            Q(title__icontains=query[:300])
            | Q(folder__icontains=query[:300])
            | Q(project__name__icontains=query[:300])
            | Q(ident=query)
            | Q(branch=query)
            | Q(author=query)
        )
        holders = dict.fromkeys((turn.space, turn.session) for turn in turns)
        places = (
            When(space=holder, ident=ident, then=place) for place, (holder, ident) in enumerate(holders, 1)
        )
        found = sessions.filter(named | Q(ident__in=any_of(ident for _, ident in holders)))
        ranked = found.annotate(place=Case(When(named, then=0), *places, default=-1)).filter(place__gte=0)
        return ranked.select_related("project").order_by("place", "-ended_at", "-id")
    return sessions.select_related("project").order_by("-ended_at", "-id")


def add_snippets(sessions: Sequence[Session], q: str, actor: Actor) -> None:
    """Give each of these sessions, which `q` found, the passage that matches best."""
    if not ((query := clean(q).strip()) and sessions):
        return
    wanted, terms = {(one.space, one.ident): one for one in sessions}, query_terms(query)
    space = sessions[0].space if len({one.space for one in sessions}) == 1 else ""
    for turn in search_records(
        query, actor=actor, limit=_SEARCHED_TURNS, space=space, store=Store.TRANSCRIPT
    ):
        texts = [turn.text, *(action.words for action in turn.best_actions or ())]
        best = max(texts, key=lambda text: len(held_terms(text[:20_000]).intersection(terms)))
        if held_terms(best[:20_000]).intersection(terms) and (
            session := wanted.pop((turn.space, turn.session), None)
        ):
            session.snippet = " ".join(best_passage(best, terms, _SNIPPET).split())


def get_session(space: str, ident: str, actor: Actor) -> Session:
    session = Session.objects.visible_to(actor).filter(space=clean(space), ident=clean(ident)).first()
    if session is None:
        raise NotFound(
            f"The space {quoted(space)} has no session {quoted(ident)}. Check the id and the space."
        )
    return session


def preview_upload(
    *, actor: Actor, files: "Sequence[UploadedFile[bytes]]", space: str, **options: Any
) -> Job:
    return start_import(
        actor=actor, kind=KIND, files=files, agent=open_history_space(actor, space), **options
    )


def preview_meeting(*, actor: Actor, text: str) -> Job:
    """Start the preview of a pasted meeting, which is then confirmed as an upload's is."""
    actor.require(Role.MEMBER, "import")
    if not text.strip():
        raise Invalid("There is no text to import. Paste a meeting, or choose its file.", field="text")
    file = SimpleUploadedFile(meeting.UNTITLED, clean(text).encode())
    return preview_upload(actor=actor, files=[file], space="", format=meeting.FORMAT.name)


def confirm_sessions(
    *,
    actor: Actor,
    job_id: int,
    space: str | None,
    only: Collection[str] | None = None,
    skip: Collection[str] = (),
) -> Job:
    if only is not None and not only:
        raise Invalid("Choose at least one session.")
    options = {"only": None if only is None else list(only), "skip": list(skip)}
    target = {"agent": open_history_space(actor, space)} if space else {}
    return confirm_import(actor=actor, job_id=job_id, kind=KIND, **options, **target)
