from typing import Annotated, Literal, NotRequired

from django.http import HttpRequest
from ninja import Router
from pydantic import Field
from typing_extensions import TypedDict

from alembic_client.documents.kinds import Speaker
from alembic_client.histories.checkpoints import MAX_COMMITS
from alembic_client.histories.history import MAX_ID_LENGTH
from alembic_client.names import MAX_CHARACTERS
from foundation.core.validation import Filled, Strict, Text, Time
from foundation.web.requests import actor_of
from memory.core.parsing import AboutPassage, Commit, GivenActions, Ident
from memory.spaces.services import find_keep_days, name_history_space
from sessions.capture import services

router = Router(tags=["capture"])
SessionId = Annotated[Ident, Field(max_length=MAX_ID_LENGTH)]
SpaceName = Annotated[Text, Field(description="By default, your own private space.")]


class KeysIn(Strict):
    id: SessionId
    keys: list[Ident] = Field(max_length=5000)


class QuestionIn(Strict):
    agent: SpaceName = ""
    sessions: list[KeysIn] = Field(max_length=5000)


class TurnIn(Strict):
    key: Ident
    role: Speaker
    text: Annotated[Filled, Field(max_length=MAX_CHARACTERS)]
    at: Time
    at_inferred: bool = False
    after: Annotated[Text, Field(max_length=255)] | None = Field(
        None, description="The key of the turn before it."
    )
    actions: GivenActions = []
    about: AboutPassage | None = None


class RepositoryIn(Strict):
    name: Annotated[Filled, Field(max_length=2000)]
    root: Text = ""
    certainty: Literal[1, 2] = Field(2, description="2 if the name is a remote's, and 1 if it is a folder's.")
    first_commit: Commit | Literal[""] = ""


class SessionIn(Strict):
    id: SessionId
    source: Text
    title: Text = ""
    project: Text = ""
    model: Text = ""
    parent: Text = ""
    branch: Text = ""
    commit: Text = ""
    person: Text = Field("", description="Whose session it was, if it comes from a repository's checkpoints.")
    commits: list[Text] = Field([], max_length=MAX_COMMITS, description="Those that name its checkpoints.")
    repository: RepositoryIn | None = None
    disowned: dict[Ident, Text] = Field(
        {}, max_length=5000, description="By key, why a stored turn is no person's."
    )
    turns: list[TurnIn] = Field(max_length=5000)


class TurnsIn(Strict):
    agent: SpaceName = ""
    sessions: list[SessionIn] = Field(max_length=5000)


class MissingOut(TypedDict):
    missing: list[str]
    unsure: NotRequired[dict[str, int]]
    without_commit: NotRequired[list[str]]
    agent: NotRequired[str]
    private: NotRequired[bool]
    keep_days: NotRequired[int | None]
    stored: NotRequired[dict[str, services.StoredTurn]]


class ReceivedOut(TypedDict):
    new: list[int]
    redacted: int


@router.post("/capture/missing", response=MissingOut)
def find_missing(request: HttpRequest, body: QuestionIn, details: bool = False) -> MissingOut:
    """Which of these turns, by their source keys, the server lacks. `details` adds what else it could use."""
    keys = [(session.id, key) for session in body.sessions for key in session.keys]
    actor = actor_of(request)
    space = name_history_space(actor, body.agent)
    missing = services.find_missing(actor=actor, space=space, keys=keys)
    if not details:
        return {"missing": missing}
    return {
        "missing": missing,
        "agent": space,
        "private": services.is_private(actor=actor, space=space),
        "keep_days": find_keep_days(space),
        "stored": services.describe_stored(actor=actor, space=space, keys=(key for _, key in keys)),
        "without_commit": services.find_without_commit(
            actor=actor, space=space, idents=(one.id for one in body.sessions)
        ),
        "unsure": services.find_unsure(actor=actor, space=space, idents=(one.id for one in body.sessions)),
    }


@router.post("/capture/turns", response=ReceivedOut)
def receive_turns(request: HttpRequest, body: TurnsIn) -> ReceivedOut:
    """Safe to repeat. `new` counts the turns that were stored, for each session."""
    sessions = [session.model_dump() for session in body.sessions]
    new, redacted = services.receive(actor=actor_of(request), space=body.agent, sessions=sessions)
    return {"new": new, "redacted": redacted}
