"""Waiting for a provider that is busy or out of reach. The ledger is the record of the tries so far."""

import logging
import random
from itertools import pairwise, takewhile

from django.utils import timezone

from alembic_client.errors import Conflict
from alembic_client.text import counted
from foundation.gateway.failures import Cause, NotBilled
from foundation.gateway.models import CallState
from foundation.jobs.lease import Later, Lease

logger = logging.getLogger(__name__)

FIRST_SECONDS, LONGEST_SECONDS = 1.0, 600.0
# How long to go on trying.
ATTENDED_SECONDS = 20.0
ASKED_SECONDS = 60.0
"""While a person waits, if the provider has said when to come back."""
COMMAND_SECONDS = 900.0
UNATTENDED_SECONDS = 6 * 3600.0
IN_PLACE_SECONDS = 5.0
"""A longer wait gives its worker back, if nobody is watching."""


def wait_to_retry(lease: Lease, failure: NotBilled, *, is_attended: bool) -> None:
    """Wait until it is time for the next try.

    Raises Later for a worker to come back, or a Conflict to give up.
    """
    tries = lease.job.calls.order_by("-id").values_list("state", "created_at")[:200]
    failed = [at for _, at in takewhile(lambda row: row[0] == CallState.RELEASED, tries)]
    # A longer gap between two tries was sleep, or a wait that the provider asked for.
    gaps = ((later - earlier).total_seconds() for later, earlier in pairwise([timezone.now(), *failed]))
    waited = sum(min(gap, 2 * LONGEST_SECONDS) for gap in gaps)
    # At random, so that the jobs which one outage stopped don't all come back at once.
    backoff = min(FIRST_SECONDS * 2 ** min(len(failed) - 1, 30), LONGEST_SECONDS) * random.uniform(0.8, 1)
    delay = max(backoff, failure.retry_after)
    patience = COMMAND_SECONDS if lease.job.inline else UNATTENDED_SECONDS
    if is_attended or (
        lease.job.inline and failure.cause == Cause.UNREACHABLE
    ):  # Most likely a wrong address.
        patience = ASKED_SECONDS if failure.retry_after > 0 else ATTENDED_SECONDS
    if waited + delay > patience:
        tried = ""
        if len(failed) > 1:
            tried = f"It was tried {counted(len(failed), 'time')} in {_in_words(waited)}. "
        when = (
            f"in {_in_words(failure.retry_after)}, as the provider asks"
            if failure.retry_after > 0
            else "later"
        )
        raise Conflict(f"{failure} {tried}Nothing was billed. Try again {when}.")
    note = f"{failure} Trying again in {_in_words(delay)}."
    if delay > IN_PLACE_SECONDS and lease.job.inline:
        logger.warning("%s", note)
    elif delay > IN_PLACE_SECONDS and not is_attended:
        raise Later(delay, f"{failure} It will be tried again by itself.")
    lease.sleep(delay, note)


def _in_words(seconds: float) -> str:
    if seconds >= 7200:
        return counted(round(seconds / 3600), "hour")
    if seconds >= 120:
        return counted(round(seconds / 60), "minute")
    return counted(max(round(seconds), 1), "second")
