"""Secrets in what is no record: sessions' titles, chats, skills and employees."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import Any

from django.db.models import QuerySet
from typing_extensions import TypedDict

from alembic_client.masking import mask
from conversations.models import Conversation, Turn
from employees.models import Employee, EmployeeVersion
from foundation.accounts.actors import Actor
from foundation.db import any_of, scan
from memory.models import Session
from skills.models import Skill
from skills.services import read_skill_texts


class Elsewhere(TypedDict):
    what: str
    path: str
    """That of its page in the dashboard."""
    kinds: list[str]


def find_kinds(texts: Iterable[tuple[int, str]]) -> dict[int, set[str]]:
    """Return the kinds of secret in these texts, by the key that each text comes with."""
    kinds: dict[int, set[str]] = defaultdict(set)
    for key, text in texts:
        if found := mask(text)[1]:
            kinds[key].update(found)
    return kinds


def search_titles(actor: Actor, spaces: Collection[str]) -> list[Elsewhere]:
    sessions = Session.objects.visible_to(actor).filter(space__in=any_of(spaces))
    return _point("session's title", sessions, scan(sessions.values_list("pk", "title"), 1000))


def search_outside_spaces(actor: Actor) -> list[Elsewhere]:
    """Search what people typed in chats, and every version of the skills and the employees."""
    typed = scan(Turn.objects.visible_to(actor).values_list("conversation", "text"), 100)
    files = scan(EmployeeVersion.objects.values_list("employee", "file"), 100)
    defined = ((key, text) for key, file in files for text in _list_strings(file))
    return [
        *_point("chat", Conversation.objects.visible_to(actor), typed),
        *_point("skill", Skill.objects.all(), read_skill_texts()),
        *_point("employee", Employee.objects.all(), defined),
    ]


def _point(what: str, owners: QuerySet[Any], texts: Iterable[tuple[int, str]]) -> list[Elsewhere]:
    kinds = find_kinds(texts)
    return [
        Elsewhere(what=what, path=one.get_absolute_url(), kinds=sorted(kinds[one.pk]))
        for one in owners.filter(pk__in=any_of(kinds)).order_by("pk")
    ]


def _list_strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for one in value.values() if isinstance(value, dict) else value:
            yield from _list_strings(one)
