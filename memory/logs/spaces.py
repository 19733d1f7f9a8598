"""What a log says of spaces and projects: privacy, sharing, moves and sessions' repositories."""

from collections.abc import Sequence

from foundation.accounts.actors import Actor
from foundation.accounts.models import User
from foundation.core.errors import Conflict
from foundation.core.text import quoted
from memory.access import private_spaces, require_writable
from memory.core.parsing import Logged
from memory.core.projects import KnownFolders, Repository, tidy_name
from memory.models import Record
from memory.projects import placing
from memory.reading import list_records
from memory.spaces.models import Move, Share
from memory.spaces.services import create_space, list_spaces


def admit(actor: Actor, space: str, private_to: Sequence[str] | None, *, write: bool) -> None:
    """A private space is made again, with those of its members who are known here."""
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
    shared = entry.shared_from
    return list_records(actor=actor, agent=shared.agent).filter(ident=shared.id).first() if shared else None


def restore_links(stored: Sequence[tuple[Record, Logged]], actor: Actor) -> None:
    """For one space's new records."""
    Move.objects.bulk_create(
        Move(record=record, ident=record.ident, **dict(move))
        for record, entry in stored
        for move in entry.moves
    )
    projects = {}
    for record, entry in stored:
        if entry.shared_from and (original := find_original(entry, actor)):
            Share.objects.create(copy=record, original=original, author=entry.shared_from.author)
            if original.project == record.project:
                placing.inherit(record, original)
        if facts := entry.session:
            named = Repository(tidy_name(facts.repository), facts.root, facts.certainty)
            projects[record.session] = (
                named if named.name or named.certainty else KnownFolders().guess(facts.project)
            )
    if projects:
        placing.improve(stored[0][0].agent, projects)
