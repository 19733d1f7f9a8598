"""Creating spaces, and changing who is in them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import chain, count

from django.db.models import Sum
from django.utils import timezone

from alembic_client.errors import Conflict, Forbidden, Invalid, NotFound
from alembic_client.names import DEFAULT_SPACE, check_name
from alembic_client.text import counted, quoted
from foundation.accounts import audit
from foundation.accounts.actors import Actor
from foundation.accounts.models import RenewedLink, Role, User
from foundation.accounts.people import get_person, has_several_people
from foundation.db import save_changes
from memory.access import closed_spaces, memory_lock, require_writable
from memory.models import Tally
from memory.provenance import changes
from memory.queries import find_vacated
from memory.spaces.models import Space, SpaceEvent


@dataclass(frozen=True)
class SpaceView:
    """A space as one person may see it."""

    name: str
    is_private: bool
    members: list[str]
    records: int | None
    """None for an admin who hasn't joined."""
    is_own: bool = False
    """Private, with no member but this person."""
    creator: str = ""
    keep_days: int | None = None

    @property
    def is_readable(self) -> bool:
        return self.records is not None

    @property
    def readers(self) -> str:
        if not self.is_private:
            return "everyone who is signed in"
        return "you alone" if self.is_own else f"only {', '.join(self.members) or 'an admin who joins'}"


def list_spaces(actor: Actor) -> list[SpaceView]:
    """Return the spaces that this person can see, their own first.

    An admin also sees that the others exist.
    """
    closed = closed_spaces(actor)
    sizes = dict(Tally.objects.values_list("space").annotate(Sum("count")))
    vacated = find_vacated(sizes, actor)
    views = {name: SpaceView(name, False, [], size) for name, size in sizes.items() if name not in vacated}
    for space in Space.objects.prefetch_related("members"):
        members = sorted(user.name for user in space.members.all())
        size = None if space.name in closed else sizes.get(space.name, 0)
        is_own = space.is_private and members == [actor.name]
        views[space.name] = SpaceView(
            space.name, space.is_private, members, size, is_own, space.creator, space.keep_days
        )
    shown = (view for view in views.values() if view.is_readable or actor.is_admin)
    return sorted(shown, key=lambda view: (not view.is_own, not view.is_readable, view.name))


def list_destinations(actor: Actor) -> list[SpaceView]:
    """What a page offers to write to. The default space is there before its first record."""
    spaces = list_spaces(actor)
    if DEFAULT_SPACE not in {*closed_spaces(actor), *(one.name for one in spaces)}:
        spaces.append(SpaceView(DEFAULT_SPACE, False, [], 0))
    readable = (one for one in spaces if one.is_readable)
    return sorted(readable, key=lambda one: (not one.is_own, one.name != DEFAULT_SPACE))


def list_history_destinations(actor: Actor) -> list[SpaceView]:
    """The spaces that a page offers for history. The person's own comes first, even before it is made."""
    spaces = list_destinations(actor)
    if not actor.is_member:
        return spaces
    own = SpaceView(name_own_space(actor), True, [actor.name], 0, is_own=True)
    return [own, *(one for one in spaces if one.name != own.name)]


def get_space(name: str, actor: Actor) -> SpaceView:
    space = next((one for one in list_spaces(actor) if one.name == name), None)
    if space is None:
        raise NotFound(f"There is no space {quoted(name)}. `alembic space list` names them.")
    return space


def list_changes(name: str, actor: Actor) -> list[tuple[datetime, str]]:
    """Return every way by which someone came to read a space, newest first."""
    if not get_space(name, actor).is_readable or not (space := Space.objects.filter(name=name).first()):
        return []
    events = list(space.events.order_by("id").values_list("at", "text"))
    links = RenewedLink.objects.filter(user__spaces=space, at__gt=events[0][0]) if space.is_private else ()
    events += [(link.at, f"{link.author} made a sign-in link for {link.user.name}.") for link in links]
    return sorted(events, key=lambda event: event[0])[::-1]


def list_recent_visits(actor: Actor) -> list[SpaceEvent]:
    """Admins who let themselves or others into this person's private spaces, in the past two weeks."""
    events = SpaceEvent.objects.filter(by_outsider=True, at__gt=timezone.now() - timedelta(days=14))
    return list(events.filter(space__members=actor.user_id or 0).select_related("space").order_by("-id")[:5])


def require_destination(actor: Actor, name: str, field: str) -> str:
    """Return the name of the space to share or move to.

    It must exist, or a mistyped name would make an open space. The command line may still make one.
    """
    taken = _find_taken(require_writable(actor, name, field))
    if name != (taken or DEFAULT_SPACE) and (taken or not actor.is_command_line):
        advice = f"Did you mean {quoted(taken)}?" if taken else "Create it first."
        raise Invalid(f"There is no space {quoted(name)}. {advice}", field=field)
    return name


def create_space(*, actor: Actor, name: str, private: bool = False, members: Iterable[str] = ()) -> SpaceView:
    """Create a space. The person who creates a private space is its first member."""
    actor.require(Role.MEMBER, "create spaces")
    if private and actor.is_borrowed:
        raise Forbidden("A token that someone else made opens no private space. Make your own.")
    with memory_lock():
        taken = _find_taken(check_name(name, field="name"))
        displaces_default = name.casefold() == DEFAULT_SPACE and (private or name != DEFAULT_SPACE)
        if not taken and displaces_default:
            actor.require(Role.ADMIN, f"take the default space's name, {DEFAULT_SPACE}", field="name")
        only_declares_it = taken == name and not private
        if taken and (not only_declares_it or Space.objects.filter(name=name).exists()):
            advice = " An admin can make it private, with `alembic space close`." if private else ""
            raise Conflict(
                f"The space {quoted(taken)} exists already. Choose another name.{advice}", field="name"
            )
        space = Space.objects.create(name=name, is_private=private, creator=actor.name)
        _note_change(actor, space, "created", f"created it, {'private' if private else 'open'}")
        if private and actor.user_id:
            members = [actor.name, *members]
        _admit(actor, space, members)
    return get_space(name, actor)


def name_own_space(actor: Actor) -> str:
    """The name of this person's `NAME-private`, which may not be made yet.

    No other private space will do, since one that has a single member today may be meant for a group.
    """
    stem = f"{actor.name[:50]}-private"
    mine = Space.objects.filter(is_private=True, members=actor.user_id or 0, name__startswith=stem)
    for space in mine.order_by("id"):
        if re.fullmatch(r"(-\d+)?", space.name.removeprefix(stem)) and space.members.count() == 1:
            return space.name
    names = chain([stem], (f"{stem}-{number}" for number in count(2)))
    return next(name for name in names if not _find_taken(name))


def create_own_space(*, actor: Actor) -> SpaceView:
    """Make the person's own private space. Asking again gives the same one."""
    actor.require(Role.MEMBER, "create spaces")
    if actor.user_id is None:
        raise Invalid(
            "The command line is nobody's own. Use `alembic space create NAME --private --member USER`."
        )
    with memory_lock():
        name = name_own_space(actor)
        if _find_taken(name) and not actor.is_borrowed:
            return get_space(name, actor)
        return create_space(actor=actor, name=name, private=True)


def name_history_space(actor: Actor, named: str | None) -> str:
    """The space that history would go to: the one that is named, or else the sender's own. Nothing is made."""
    actor.require(Role.MEMBER, "import")
    if actor.is_command_line:
        if not named and has_several_people():
            raise Invalid(
                "Several people use this installation, so say with --space where the history goes. "
                f"Everyone who is signed in can read an open space, such as {DEFAULT_SPACE}."
            )
        return require_writable(actor, named or DEFAULT_SPACE)
    if actor.is_borrowed and not named:
        raise Forbidden(
            "History goes to your private space, which a token that someone else made can't open. "
            "Make your own token, or name an open space."
        )
    own = name_own_space(actor)
    if named and (named != own or actor.is_borrowed):
        return require_writable(actor, named)
    return own


def open_history_space(actor: Actor, named: str | None) -> str:
    """The space that history goes to, as `name_history_space` has it. The sender's own is made if need be."""
    space = name_history_space(actor, named)
    if not actor.is_command_line and space == name_own_space(actor) and not _find_taken(space):
        return create_own_space(actor=actor).name
    return space


def close_space(*, actor: Actor, name: str, members: Iterable[str] = ()) -> SpaceView:
    """Make an open space private, with all that was made from it. None is ever made open again."""
    actor.require(Role.ADMIN, "make a space private")
    with memory_lock():
        if get_space(name, actor).is_private:
            raise Conflict(f"The space {quoted(name)} is private already.")
        space = Space.objects.get_or_create(name=name, defaults={"creator": actor.name})[0]
        save_changes(space, is_private=True)
        changes.note_all()
        _note_change(actor, space, "closed", "made it private")
        _admit(actor, space, members)
    return get_space(name, actor)


def find_keep_days(name: str) -> int | None:
    return Space.objects.filter(name=name).values_list("keep_days", flat=True).first()


def set_retention(*, actor: Actor, name: str, days: int | None) -> None:
    """Set for how many days a space keeps transcripts. The caller has checked who may."""
    with memory_lock():
        space = Space.objects.get_or_create(name=name, defaults={"creator": actor.name})[0]
        if space.keep_days != days:
            save_changes(space, keep_days=days, keep_days_by=actor.name)
            kept = "for ever" if days is None else f"for {counted(days, 'day')}"
            _note_change(actor, space, "retention-set", f"chose to keep its transcripts {kept}")


def add_member(*, actor: Actor, name: str, user: str) -> SpaceView:
    """Add a person to a space. Its members add others. An admin can add anyone, which is how they join."""
    actor.require(Role.MEMBER, "add people to a space")
    with memory_lock():
        get_space(name, actor)
        _admit(actor, Space.objects.get_or_create(name=name, defaults={"creator": actor.name})[0], [user])
    return get_space(name, actor)


def remove_member(*, actor: Actor, name: str, user: str) -> SpaceView:
    """Remove a person from a space.

    Anyone may leave. Others are removed by the space's creator or by an admin.
    """
    with memory_lock():
        before, is_leaving = get_space(name, actor), user.casefold() == actor.name.casefold()
        if not is_leaving:
            actor.require(
                Role.MEMBER if before.creator == actor.name else Role.ADMIN, "remove people from this space"
            )
        elif before.is_own and not actor.is_admin:
            raise Conflict("You are its only member, so nobody could read it. Add someone first.")
        person = get_person(user)
        if space := Space.objects.filter(name=name, members=person).first():
            space.members.remove(person)
            _note_change(actor, space, "member-removed", "left" if is_leaving else f"removed {person.name}")
    members = [one for one in before.members if one != person.name]
    return SpaceView(
        name, before.is_private, members, None if is_leaving and before.is_private else before.records
    )


def list_others(space: SpaceView) -> list[str]:
    """The people who could be added."""
    others = User.objects.filter(is_active=True).exclude(name__in=space.members)
    return list(others.order_by("name").values_list("name", flat=True))


def _admit(actor: Actor, space: Space, names: Iterable[str]) -> None:
    for person in map(get_person, names):
        if not space.members.contains(person):
            is_outsider = space.name in closed_spaces(actor) and space.events.count() > 1
            space.members.add(person)
            deed = "joined" if person.pk == actor.user_id else f"added {person.name}"
            _note_change(actor, space, "member-added", deed, by_outsider=is_outsider)


def _note_change(actor: Actor, space: Space, verb: str, deed: str, *, by_outsider: bool = False) -> None:
    """Tell of a change to a space, in its own history and in the audit log."""
    event = space.events.create(text=f"{actor.name} {deed}.", by_outsider=by_outsider)
    audit.note(actor.name, "space", verb, f"{space.name}: {event.text}")


def _find_taken(name: str) -> str | None:
    """Return the name of the existing space that matches this one in any letter case, or None."""
    names = {*Space.objects.values_list("name", flat=True), *Tally.objects.values_list("space", flat=True)}
    return name if name in names else next((one for one in names if one.casefold() == name.casefold()), None)
