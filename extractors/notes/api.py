from django.http import HttpRequest
from ninja import File, Router, UploadedFile

from alembic_client.meetings.source import MAX_BYTES
from extractors.notes import services
from extractors.notes.core.markdown import render_markdown
from extractors.notes.core.notes import Notes
from foundation.core.validation import Strict, Text
from foundation.web.requests import actor_of

router = Router(tags=["notes"])


class MeetingIn(Strict):
    text: Text


class DecisionsIn(MeetingIn):
    agent: Text
    decisions: list[Text]


@router.post("/notes", response=Notes)
def take_notes(request: HttpRequest, body: MeetingIn) -> Notes:
    return services.take_notes(body.text)


@router.post("/notes/file", response=Notes)
def take_notes_of_file(request: HttpRequest, file: File[UploadedFile]) -> Notes:
    return services.take_notes(file.read(MAX_BYTES + 1))


@router.post("/notes/markdown", response=dict[str, str])
def take_notes_as_markdown(request: HttpRequest, body: MeetingIn) -> dict[str, str]:
    return {"markdown": render_markdown(services.take_notes(body.text))}


@router.post("/notes/decisions", response=services.Saved)
def save_decisions(request: HttpRequest, body: DecisionsIn) -> services.Saved:
    """Save a meeting's chosen decisions to memory.

    `decisions` holds the ids that `POST /notes` gave for the same text.
    """
    return services.save_decisions(
        actor=actor_of(request), source=body.text, space=body.agent, chosen=body.decisions
    )
