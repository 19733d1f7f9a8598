import re
from collections.abc import Collection

from django import template
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from alembic_client.histories.actions import Action
from alembic_client.terms import held_terms
from foundation.accounts.actors import Actor
from memory.access import closed_spaces, private_spaces
from memory.anchors.services import link_commit
from memory.core.records import Store
from memory.erasure.copies import CopiedSession
from memory.models import Comment, Record, Session
from memory.projects.services import list_names
from memory.queries import find_relatives, list_records
from memory.review.replacements import find_replaced
from memory.shapes import Reference
from memory.spaces.notes import list_comments

register = template.Library()
register.filter("commit_address", link_commit)


@register.simple_tag
def sessions_left(actor: Actor, listed: list[CopiedSession]) -> list[tuple[Session, int]]:
    """Return the sessions in an erasure's report that haven't been erased since."""
    sessions = Session.objects.visible_to(actor)
    found = ((sessions.filter(space=one["agent"], ident=one["id"]).first(), one["turns"]) for one in listed)
    return [(session, turns) for session, turns in found if session and not session.is_erased]


@register.simple_tag
def records_left(actor: Actor, listed: list[Reference], sessions: list[tuple[Session, int]]) -> list[Record]:
    """Return the records in an erasure's report that haven't been erased since, without the turns of
    `sessions`.
    """
    covered = {(session.space, session.ident, Store.TRANSCRIPT) for session, _ in sessions}
    return [
        record
        for space in sorted({one["agent"] for one in listed})
        for record in list_records(actor=actor, space=space)
        .filter(ident__in=[one["id"] for one in listed if one["agent"] == space])
        .order_by("id")
        if not record.is_erased and (space, record.session, record.store) not in covered
    ]


@register.simple_tag
def project_names(actor: Actor) -> list[str]:
    return list_names(actor)


@register.simple_tag(takes_context=True)
def space_name(context: template.Context, name: str) -> SafeString:
    """Render a space's name, with a mark if it is private. A page looks up the private spaces only once."""
    if not hasattr(request := context["request"], "private_spaces"):
        request.private_spaces = private_spaces()
    if name in request.private_spaces:
        return format_html('{} <span class="badge private">private</span>', name)
    return format_html("{}", name)


@register.filter
def failures(actions: list[Action]) -> int:
    return sum(action.failed for action in actions)


@register.filter
def with_marks(text: str, terms: Collection[str]) -> SafeString:
    """Render a text with the words that match a search marked."""
    wanted = set(terms or ())
    parts = re.split(r"(\w+)", text) if wanted else [text]
    return format_html_join(
        "",
        "{}",
        ((format_html("<mark>{}</mark>", one) if wanted & held_terms(one) else one,) for one in parts),
    )


@register.filter
def space_of_source(record: Record, actor: Actor) -> str:
    """Return the space of the turn that a record quotes, or "" if this person can't open that turn."""
    source = find_relatives(record, actor)["source"]
    return source.space if source else ""


@register.filter
def comments_for(record: Record, actor: Actor) -> list[Comment]:
    return list_comments(record, closed_spaces(actor))


@register.filter
def replaced_for(record: Record, actor: Actor) -> Record | None:
    return find_replaced(record, actor)
