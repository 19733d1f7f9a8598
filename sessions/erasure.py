"""Taking erased text out of import reports, waiting uploads and what the distiller replied."""

from django.db.models import Q

from foundation.core.batches import batched
from foundation.gateway.ledger import erase_replies
from foundation.gateway.models import Call
from foundation.jobs.models import Job
from foundation.uploads.services import discard_previews
from memory.core.records import ERASED, Store
from memory.erasure import Eraser
from sessions.distill.planning import as_turn
from sessions.models import Batch, Claim
from sessions.services import KIND


def scrub_sessions(eraser: Eraser) -> None:
    discard_previews()  # An upload is the original itself, and can't be searched for the text.
    for job in Job.objects.filter(kind=KIND, result__isnull=False).iterator(10) if eraser.untitled else ():
        report = job.result or {}
        if listed := [one for one in report["listing"] if one["id"] in eraser.untitled]:
            for one in listed:
                one["title"] = ERASED
            job.save(update_fields=["result"])
    for records in batched(eraser.gone.values(), 500):
        turns = [as_turn(record).digest for record in records if record.store == Store.TRANSCRIPT]
        claims = [record.claim for record in records if record.claim]
        batches = Batch.objects.filter(Q(spans__turn__in=turns) | Q(claims__key__in=claims))
        calls = Call.objects.filter(job__in=batches.values("job"), step__in=[batch.step for batch in batches])
        erase_replies(calls, ERASED)
        # A dropped claim has no one turn, and may hold words from any that was sent with it.
        affected = Q(turn__in=turns) | Q(key__in=claims) | (Q(batch__in=batches) & ~Q(reason=""))
        Claim.objects.filter(pk__in=Claim.objects.filter(affected)).update(
            text=ERASED, quote="", data={}, detail=""
        )
