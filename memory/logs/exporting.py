from collections.abc import Iterator

import orjson

from alembic_client.files.exports import Output
from foundation.accounts.actors import Actor
from foundation.db import scan
from memory import storage
from memory.access import closed_spaces
from memory.core.records import Store
from memory.models import Record, Session
from memory.shapes import whole_record_out
from memory.spaces.services import list_spaces

LOG_NAMES = {f"{store}.jsonl": store for store in Store}


def export_logs(actor: Actor) -> list[Output]:
    return [Output(name, _lines(store, actor)) for name, store in LOG_NAMES.items()]


def _lines(store: Store, actor: Actor) -> Iterator[bytes]:
    records = (
        Record.objects.visible_to(actor)
        .with_status()
        .filter(store=store)
        .select_related("placement")
        .prefetch_related("shared_from__original", "shares__copy", "cue_sets", "grounding")
        .prefetch_related("events", "actions", "comments", "citations__turn", "bases__source", "moves")
        .order_by("id")
    )
    sessions = Session.objects.visible_to(actor).select_related("project")[
        : None if store == Store.TRANSCRIPT else 0
    ]
    facts = {(one.space, one.ident): _describe_session(one) for one in sessions}
    members = {space.name: space.members for space in list_spaces(actor) if space.is_private}
    closed = closed_spaces(actor)
    for record in scan(records, storage.BATCH):
        line = whole_record_out(record, closed)
        for move in line.get(
            "moves", ()
        ):  # Its comments are as private as the space that they were written in.
            if move["source"] in members and move["source"] not in closed:
                move["private_to"] = members[move["source"]]
        # A session's first turn carries its title, source and so on.
        if known := {
            key: value for key, value in facts.pop((record.space, record.session), {}).items() if value
        }:
            line["session_facts"] = known
        if record.space in members:  # On every line, so that none can be imported into an open space.
            line["private_to"] = members[record.space]
        if any(one["agent"] in members and one["agent"] != record.space for one in line.get("rests_on", ())):
            line["needs_bases"] = True
        yield orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE)


def _describe_session(session: Session) -> dict[str, object]:
    """What is known of a session. A log calls its folder `project`, and its project `repository`."""
    names = (*storage.SESSION_FACTS, "root", "certainty")
    facts = {"project" if name == "folder" else name: getattr(session, name) for name in names}
    return facts | {"repository": session.project_name}
