"""Handing requests for cues to a person's own coding agent."""

import re

from django.db.models import QuerySet
from django.utils import timezone
from more_itertools import flatten

from distillation.cues import requests
from distillation.models import CueRequest
from distillation.plan import HANDED_OUT_FOR
from foundation.accounts.actors import Actor
from foundation.db import any_of, exclusive, save_changes
from memory.models import Record


def count_left(actor: Actor, space: str) -> int:
    """Count the requests that are still to be made, and those that are out."""
    return len(requests.pack(requests.list_free(actor, space))) + len(list_out(actor, space))


def list_fresh(actor: Actor, space: str) -> list[str]:
    """Return the listings of the requests that are still to be made."""
    return [requests.write_listing(actor, *one) for one in requests.pack(requests.list_free(actor, space))]


def list_untried(actor: Actor, space: str) -> QuerySet[Record]:
    """List the waiting records that were in no request which was handed out and got no reply."""
    tried = _handed_out(space).filter(outcome="").values_list("records", flat=True)
    return requests.list_free(actor, space).exclude(pk__in=any_of(flatten(tried)))


def take_next(actor: Actor, space: str, *, fresh: bool = False) -> tuple[CueRequest, str] | None:
    """Return a request and its listing: a fresh one, or unless `fresh` the one that has been out longest."""
    with exclusive("distillation"):
        untried = list_untried(actor, space)
        records = untried if untried.exists() else requests.list_free(actor, space)
        keys = records.values_list("pk", flat=True)[: requests.RECORDS_IN_A_REQUEST]
        if keys:
            request = CueRequest.objects.create(space=space, records=list(keys), handed_out_at=timezone.now())
        elif not fresh and (out := list_out(actor, space)):
            request = out[0]
            save_changes(request, handed_out_at=timezone.now())
        else:
            return None
    return request, requests.write_listing(actor, space, request.records)


def list_out(actor: Actor, space: str) -> list[CueRequest]:
    out = _handed_out(space).filter(outcome="", handed_out_at__gt=timezone.now() - HANDED_OUT_FOR)
    return [one for one in out.order_by("handed_out_at") if requests.write_listing(actor, space, one.records)]


def find_handed_out(space: str, ident: str) -> CueRequest | None:
    named = re.fullmatch(r"cues-([0-9]{1,15})", ident)
    return _handed_out(space).filter(pk=int(named[1])).first() if named else None


def _handed_out(space: str) -> QuerySet[CueRequest]:
    return CueRequest.objects.filter(space=space).exclude(handed_out_at=None)
