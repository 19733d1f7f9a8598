"""What `import --distill` and `session distill` share."""

import json
from collections.abc import Callable, Iterable
from typing import Any

from alembic_client.cli.output import table
from alembic_client.errors import AlembicError
from alembic_client.text import counted
from distillation import services
from distillation.shapes import PlanOut, describe_earlier
from distillation.turns import SessionTurns
from foundation.accounts.actors import COMMAND_LINE
from foundation.core.money import describe_ceiling
from foundation.gateway.shapes import describe_charges
from foundation.jobs.runner import carry_out
from foundation.jobs.services import get_job


def distill(
    transcripts: Callable[[], Iterable[SessionTurns]],
    *,
    model: str,
    write: bool,
    retry: bool,
    with_skipped: bool = False,
) -> tuple[dict[str, Any] | None, str]:
    """Distil sessions. Return the result as far as it got, and what stopped it, if anything did.

    The sessions are read once to plan and once to send, so that they are never all held.
    """
    try:
        job = services.start_distillation(
            actor=COMMAND_LINE,
            transcripts=transcripts(),
            model=model,
            digest=None,
            write=write,
            retry=retry,
            with_skipped=with_skipped,
            inline=True,
        )
    except AlembicError as error:
        return None, str(error)
    carry_out(job.pk, transcripts=transcripts())
    job = get_job(job.pk, COMMAND_LINE)
    return services.with_claims(job.result, COMMAND_LINE) if job.result else None, job.error


def describe_plan(plan: PlanOut, *, whole: bool = False) -> str:
    cost = describe_ceiling(plan["max_cost_usd"], plan["likely_cost_usd"])
    summary = f"Distilling with {plan['model']} would send {counted(plan['count'], 'request')}, for {cost}."
    requests = (
        [json.dumps(request, indent=2, ensure_ascii=False) for request in plan["requests"]] if whole else []
    )
    return "\n".join(
        [
            *requests,
            *describe_earlier(plan),
            summary + ("" if whole or not plan["count"] else " --json shows them."),
        ]
    )


def describe_result(result: dict[str, Any]) -> str:
    rows = [
        (f"dropped: {claim['reason']}" if claim["reason"] else "kept", claim["text"])
        for claim in result["claims"]
    ]
    saved = (
        f"{result['new']:,} new for review, {result['evidence']:,} as more evidence"
        if result["written"]
        else "none saved"
    )
    lines = [
        table(("Check", "Claim"), rows),
        *(f"{failure['session']}: {failure['reason']} It gave no record." for failure in result["failures"]),
        f"Kept {result['kept']:,} ({saved}) and dropped {result['dropped']:,}. "
        f"Sent {counted(result['sent'], 'request')} for {describe_charges(result)}.",
    ]
    return "\n".join(filter(None, lines))
