"""The one check before anything goes online."""

from dataclasses import dataclass

from alembic_client.errors import AlembicError
from foundation.accounts.actors import Actor
from foundation.accounts.models import Role
from foundation.gateway.calls import TooLong
from foundation.gateway.facts import find_facts
from foundation.gateway.ledger import Account, check_budget
from foundation.gateway.messages import Request
from foundation.gateway.prices import require_tariff
from foundation.gateway.provider import check_provider


@dataclass(frozen=True)
class Offer:
    """Paid work that a person has been shown, and has not yet agreed to."""

    action: str
    """As in "Only a member can ..."."""
    account: Account
    first_request: Request | None
    smallest_request: Request | None = None
    """What must fit the model's window, where the first request can be made smaller."""

    def check(self, actor: Actor) -> None:
        """Raise now what `make_call` would refuse, so that nobody waits for a worker to hear it."""
        actor.require(Role.MEMBER, self.action)
        if request := self.first_request:
            if excess := find_facts(request.model).find_excess(self.smallest_request or request):
                raise TooLong(excess)
            check_provider(request.model)
            check_budget(self.account, require_tariff(request.model).highest_cost(request))

    def find_obstacle(self, actor: Actor) -> str:
        """Return why the call would be refused, for a page to show under its button, or "" if it wouldn't."""
        try:
            self.check(actor)
        except AlembicError as error:
            return str(error)
        return ""
