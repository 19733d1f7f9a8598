"""Making a paid call: reserve, send once, settle."""

import time
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from decimal import Decimal
from typing import Any

from django.db import connection

from alembic_client.errors import Conflict
from alembic_client.text import printable, storable
from foundation.accounts.models import Role
from foundation.core.money import show_usd
from foundation.db import OUTAGES, release_connection, save_changes
from foundation.gateway import ledger
from foundation.gateway.connection import Connection
from foundation.gateway.cuts import describe_cut
from foundation.gateway.failures import Cause, MaybeBilled, NotBilled
from foundation.gateway.ledger import Account
from foundation.gateway.messages import Reply, Request
from foundation.gateway.models import Call, CallState
from foundation.gateway.prices import Tariff, require_tariff
from foundation.gateway.provider import address, check_provider
from foundation.gateway.retries import wait_to_retry
from foundation.gateway.stored import load_reply
from foundation.gateway.tools import restore_names
from foundation.jobs.lease import Lease, NeedsPerson, Stopped

SETTLE_WITHIN_SECONDS = 900


class PriceRose(Conflict):
    """The call could cost more than was agreed."""


class PromptCut(Conflict):
    """The server answered only part of the prompt. The call is charged, and its reply is not kept."""


class RequestRefused(Conflict):
    """The provider refused one request for what it holds, and may well take the next."""

    def __init__(self, message: str, call_id: int | None = None) -> None:
        super().__init__(message)
        self.call_id = call_id


class TooLong(RequestRefused):
    """The provider refused a request for its size."""


class StaleThinking(RequestRefused):
    """The provider refused thinking that was sent back to it."""


_REFUSALS: dict[Cause, type[RequestRefused]] = {
    Cause.CONTENT: RequestRefused,
    Cause.TOO_LONG: TooLong,
    Cause.STALE_THINKING: StaleThinking,
}


class Unresolved(NeedsPerson):
    def __init__(self, call: Call, reason: object) -> None:
        message = (
            f"{reason} It may have been billed, so it was not sent again, and "
            f"{show_usd(call.reserved_usd, ceiling=True)} stays reserved until an admin resolves call {call.pk} "
            "on the Spend page or with `alembic spend resolve`."
        )
        if call.request_id:
            message += f" The provider's id for it is {call.request_id}."
        super().__init__(message)


def make_call(
    *,
    lease: Lease,
    step: str,
    request: Request,
    account: Account,
    agreed_usd: Decimal | None,
    on_text: Callable[[str], None],
    is_attended: bool = True,
) -> Reply:
    """Return the reply to one step of a job, paying for it at most once however often the job is run.

    `agreed_usd` is the highest cost that the person was shown, if they set a limit. Work that nobody waits
    for sits out a long outage, and may raise Later meanwhile.
    """
    if earlier := lease.job.calls.filter(step=step).exclude(state=CallState.RELEASED).first():
        return restore_names(_stored_reply(earlier), request)
    check_provider(request.model)
    tariff = require_tariff(request.model)
    amount = tariff.highest_cost(request)
    if agreed_usd is not None and amount > agreed_usd:
        raise PriceRose(
            "The model's price has risen since the dry run, so nothing was sent. Preview it again."
        )
    while True:
        lease.renew()
        if lease.job.user:  # A long job stops paying once its person may no longer spend.
            lease.job.user.refresh_from_db()
            lease.job.actor.require(Role.MEMBER, "spend")
        call = ledger.reserve(job=lease.job, step=step, account=account, model=request.model, amount=amount)
        try:
            return restore_names(_send(call, lease, request, tariff, on_text), request)
        except NotBilled as failure:
            ledger.release(call, str(failure))
            message = f"{failure} Nothing was billed."
            if failure.cause in _REFUSALS:
                raise _REFUSALS[failure.cause](message, call.pk) from None
            if failure.cause == Cause.REFUSED:
                raise Conflict(message) from None
            wait_to_retry(lease, failure, is_attended=is_attended)


def _send(
    call: Call, lease: Lease, request: Request, tariff: Tariff, on_text: Callable[[str], None]
) -> Reply:
    def keep_id(ident: str) -> None:
        """Save the provider's id for the request at once, since it matters most when the reply never comes."""
        with suppress(*OUTAGES):
            save_changes(call, request_id=printable(ident)[:200])
        release_connection()

    provider, addressed = address(request)
    this_call = Call.objects.filter(pk=call.pk)
    line = Connection(keep_id)
    lease.interrupt = line.cut
    release_connection()
    try:
        with closing(line):
            response = provider.send(addressed, on_text, line)
    except NotBilled:
        raise
    except (Exception, KeyboardInterrupt) as error:
        if lease.lost or isinstance(error, KeyboardInterrupt):
            ledger.park(this_call, "It was stopped before the reply was complete.")
            raise Stopped if lease.lost else error from None
        # Whatever else went wrong, the request may have arrived.
        known = isinstance(error, MaybeBilled)
        reason = (
            str(error)
            if known
            else f"The provider's reply broke off or was unreadable ({type(error).__name__})."
        )
        ledger.park(this_call, reason)
        raise (Unresolved(call, reason) if call.reserved_usd else Conflict(reason)) from None
    reply, cut = _keep(call, request, storable(response), tariff)
    if cut:
        lease.output = ""
        lease.renew(output="")
        raise PromptCut(cut)
    return reply


def _keep(call: Call, request: Request, response: Mapping[str, Any], tariff: Tariff) -> tuple[Reply, str]:
    """Settle a call, and return its reply and how its prompt was cut, if it was.

    This process has the only copy of a reply that is paid for, so it waits out a database that is busy or
    down.
    """
    deadline = time.monotonic() + SETTLE_WITHIN_SECONDS
    while True:
        try:
            cut = describe_cut(request, load_reply(call.model, response))
            return ledger.settle(call, response, tariff, cut), cut
        except OUTAGES:
            if time.monotonic() > deadline:
                raise
            connection.close()
            time.sleep(1)


def _stored_reply(call: Call) -> Reply:
    if (reply := call.reply) and call.state == CallState.SETTLED:
        return reply
    if call.state == CallState.SETTLED:  # With no reply: its prompt was cut, or an admin marked it as billed.
        raise (PromptCut if call.input_tokens else Conflict)(call.note)
    reason = "The worker died while it waited for the reply."
    ledger.park(Call.objects.filter(pk=call.pk), reason)
    raise Unresolved(call, call.note or reason) if call.reserved_usd else Conflict(reason)
