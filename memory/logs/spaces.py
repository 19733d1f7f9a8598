"""What a log says of spaces and projects: privacy, sharing, moves and sessions' repositories."""

from collections.abc import Sequence

from alembic_client.errors import Conflict
from alembic_client.projects import KnownFolders, Repository, tidy_name
from alembic_client.text import quoted
from foundation.accounts.actors import Actor
from foundation.accounts.models import User
from memory import storage
from memory.access import is_within, memory_lock, private_spaces, require_writable
from memory.core.logged import Logged, LoggedShare
from memory.core.records import EventKind, Status
from memory.models import Record
from memory.projects import placements
from memory.provenance import citations
from memory.provenance.lineage import SOUND
from memory.queries import list_records
from memory.spaces.models import Move, Share
from memory.spaces.services import create_space, list_spaces


def admit(actor: Actor, space: str, private_to: Sequence[str] | None, *, write: bool) -> None:
    """Check that this person may import into a log's space.

    A private space is made again, with those of its members who are known here.
    """
    require_writable(actor, space)
    if private_to is None or space in private_spaces():
        return
    if any(one.name == space for one in list_spaces(actor)):
        raise Conflict(
            f"The space {quoted(space)} is private in this log, and open here. An admin can make it private."
        )
    if write:
        members = User.objects.filter(name__in=private_to).values_list("name", flat=True)
        create_space(actor=actor, name=space, private=True, members=list(members))


def find_original(entry: Logged, actor: Actor) -> Record | None:
    return _find_named(entry.shared_from, actor)


def _find_named(name: LoggedShare | None, actor: Actor) -> Record | None:
    return list_records(actor=actor, space=name.agent).filter(ident=name.id).first() if name else None


def restore_links(stored: Sequence[tuple[Record, Logged]], actor: Actor) -> None:
    """Restore the moves, projects and other links of one space's new records."""
    Move.objects.bulk_create(
        Move(record=record, ident=record.ident, **move.model_dump(exclude={"private_to"}))
        for record, entry in stored
        for move in entry.moves
    )
    projects = {}
    for record, entry in stored:
        if entry.shared_from and (original := find_original(entry, actor)):
            author = entry.shared_from.author
            Share.objects.create(copy=record, original=original, author=author, is_handover=False)
            record.citations.filter(is_quote=True).delete()  # Its original has them.
            if original.project == record.project:
                placements.inherit(record, original)
        if facts := entry.session:
            named = Repository(tidy_name(facts.repository), facts.root, facts.certainty)
            projects[record.session] = (
                named if named.name or named.certainty else KnownFolders().guess(facts.project)
            )
    if projects:
        placements.improve(stored[0][0].space, projects)


def restore_handovers(entries: Sequence[Logged], actor: Actor) -> None:
    """Let originals give way to what was shared from them, once every log has been read."""
    for entry in sorted(entries, key=lambda one: one.handed_over is None):
        with memory_lock():
            record = list_records(actor=actor, space=entry.draft.space).get(ident=entry.draft.ident)
            if entry.handed_over and (heir := _find_named(entry.handed_over, actor)):
                _link(record, heir, entry.handed_over.author)
            if (share := record.share) and (original := find_original(entry, actor)):
                _settle_pair(original, record, share.author)


def _link(original: Record, heir: Record, author: str) -> None:
    if original.handover or not original.is_withdrawn or heir.find_heir() == original:
        return
    Share.objects.update_or_create(
        original=original,
        copy=heir,
        defaults={"is_handover": True},
        create_defaults={"author": author, "is_copy": False},
    )
    citations.follow_statuses([original.pk])


def _settle_pair(original: Record, copy: Record, author: str) -> None:
    """Hand over an original that still stands beside its copy, as it does in the logs of format 2."""
    if original.status not in SOUND or copy.is_erased or not is_within(original.space, [copy.space]):
        return
    last = copy.events.last()
    if last and last.kind == EventKind.TAKEN_BACK:
        if last.successor != original.ident or original.space == copy.space:
            return
        # The original took its place when their session was moved here, and has left again.
        storage.add_event(copy, Status(original.status), author, kind=EventKind.RESTORED)
    storage.add_event(original, Status.SUPERSEDED, author, kind=EventKind.HANDED_OVER)
    _link(original, copy, author)
