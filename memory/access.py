"""The one door for reads. A query for anything that holds people's words starts with `visible_to(actor)`."""

from collections.abc import Collection
from typing import Self, TypeVar

from django.db.models import Model, Q, QuerySet

from foundation.accounts.actors import Actor

M = TypeVar("M", bound=Model)


def closed_spaces(actor: Actor) -> frozenset[str]:
    """The one rule: the spaces, as `agent` names them, that this person may not read. Today every space is open."""
    return frozenset()


class Guarded(QuerySet[M]):
    def visible_to(self, actor: Actor) -> Self:
        return self.exclude(self.made_from(spaces)) if (spaces := closed_spaces(actor)) else self.all()

    def hidden_from(self, actor: Actor) -> Self:
        return self.filter(self.made_from(spaces)) if (spaces := closed_spaces(actor)) else self.none()

    def made_from(self, spaces: Collection[str]) -> Q:
        """The rows that are in these spaces, or were made from text that is."""
        return Q(agent__in=spaces)
