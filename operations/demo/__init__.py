"""`serve --demo`: examples that go in through the ordinary imports, and are marked as examples."""

import io
import json
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any

from alembic_client.files.inputs import File, walk
from alembic_client.files.yamltext import parse_yaml
from alembic_client.histories.masking import MaskedSession
from alembic_client.histories.pipeline import import_sessions
from alembic_client.histories.report import StoredCount
from alembic_client.projects import Certainty, Repository
from distillation.batches import judge, open_batch
from distillation.claims import collect
from distillation.plan import Planner
from distillation.turns import SessionTurns, load_session
from employees.transfer import import_employees
from foundation.accounts.actors import Actor
from foundation.accounts.models import Role
from foundation.gateway.messages import Reply, TextBlock
from memory.core.records import Store
from memory.queries import EXAMPLE_SPACE, get_record, list_records
from memory.recall import EXAMPLE_PROJECT
from memory.services import add_record, mark_superseded
from operations.demo import activity
from sessions.services import get_session
from sessions.writer import Writer
from skills.transfer import import_skills

AGENT = EXAMPLE_SPACE
ACTOR = Actor("example data", Role.ADMIN)
_HERE = Path(__file__).parent


class _ExampleWriter(Writer):
    def add(self, session: MaskedSession) -> StoredCount:
        session.repository = Repository(EXAMPLE_PROJECT, certainty=Certainty.CHOSEN)
        return super().add(session)


def add_examples() -> bool:
    """Add the examples, unless they have been removed, and return whether they are there.

    It is safe to repeat, and replaces nothing that a team has made or changed.
    """
    if list_records(actor=ACTOR, space=AGENT).filter(author=ACTOR.name, erasure__isnull=False).exists():
        return False
    import_skills(actor=ACTOR, files=walk(_HERE / "skills"), write=True, is_example=True)
    import_employees(actor=ACTOR, files=walk(_HERE / "employees"), write=True, is_example=True)
    history = parse_yaml((_HERE / "history.yaml").read_text(encoding="utf-8"))
    files = [_as_claude_code(session) for session in history["sessions"]]
    import_sessions(files, _ExampleWriter(actor=ACTOR, space=AGENT, write=True, is_example=True))
    stored = set(list_records(actor=ACTOR, space=AGENT).values_list("ident", flat=True))
    for record in history["records"]:
        if record["id"] not in stored:
            placed = record | {"project": EXAMPLE_PROJECT}
            add_record(actor=ACTOR, store=Store(record["store"]), space=AGENT, record=placed)
    if not get_record(AGENT, "example-any-day", ACTOR).events.exists():
        mark_superseded(actor=ACTOR, space=AGENT, ident="example-any-day", by="example-no-fridays")
    for ident, records in history["replies"].items():
        _distill(load_session(get_session(AGENT, ident, ACTOR), ACTOR), json.dumps({"records": records}))
    stop, moved = history["stop"], history["moved"]
    activity.add_stop(ACTOR, get_record(AGENT, stop["id"], ACTOR), stop["when"])
    activity.add_moved_code(ACTOR, get_record(AGENT, moved["id"], ACTOR), moved["path"])
    activity.add_turns(ACTOR, history["turns"])
    return True


def _distill(transcript: SessionTurns, reply: str) -> None:
    """Distil an example session without calling a model.

    The bundled reply passes through the same check as a real one.
    """
    planner = Planner(AGENT)
    for part in planner.plan([transcript]):
        if batch := open_batch(part, planner):
            judge(batch, Reply([TextBlock(reply)]), part.spans, part.project)
    collect(transcript, AGENT, ACTOR)


def _as_claude_code(session: dict[str, Any]) -> File:
    start = datetime.fromisoformat(session["at"]).astimezone(UTC)
    lines: list[dict[str, object]] = [
        {"type": "custom-title", "customTitle": session["title"], "sessionId": session["id"]}
    ]
    for number, text in enumerate(session["turns"]):
        role = "assistant" if number % 2 else "user"
        lines.append(
            {
                "type": role,
                "sessionId": session["id"],
                "uuid": f"{session['id']}-{number}",
                "timestamp": (start + timedelta(minutes=2 * number)).isoformat(),
                "cwd": "/example/harbour",
                "message": {"role": role, "content": text},
            }
        )
    data = "\n".join(map(json.dumps, lines)).encode()
    return File(session["id"], (f"{session['id']}.jsonl",), len(data), partial(io.BytesIO, data))
