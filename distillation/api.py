import json
from typing import Annotated, Any

from django.http import HttpRequest
from ninja import Field, Query, Router, Status

from alembic_client.distilling.shapes import Outlook
from distillation import handouts, orders, services
from distillation.cues import services as cues
from distillation.plan import choose_model, make_plan
from distillation.previews import plan_upload
from distillation.rescue import rescue
from distillation.shapes import ClaimOut, PlanOut, RateOut, claim_out, plan_out
from distillation.skill_drafts import MAX_PROCEDURES, draft_skill
from distillation.surveys import choose_sessions
from distillation.turns import load_sessions
from foundation.accounts.models import Role
from foundation.core.validation import Strict, Text
from foundation.jobs.shapes import JobOut, job_out
from foundation.paging import Listing, read_offset
from foundation.web.api import KEY, Paging, start_once
from foundation.web.requests import actor_of
from memory.queries import get_record
from memory.shapes import RecordOut, record_out, warning_out

router = Router(tags=["distillation"])


class PlanIn(Strict):
    agent: Text
    sessions: list[Text] = []
    """Their ids. None means all of the agent's, but for the skipped."""
    model: Text | None = None
    retry: bool = False


class DistillationIn(PlanIn):
    digest: Text
    write: bool = True


@router.post("/distillations/dry-run", response=PlanOut)
def plan_distillation(request: HttpRequest, body: PlanIn, paging: Query[Paging]) -> PlanOut:
    """Make a distillation's dry run.

    The totals and the digest cover every request. `requests` is a page of them, and `next` the following
    cursor.
    """
    transcripts = load_sessions(
        choose_sessions(body.agent, body.sessions, actor_of(request)), actor_of(request)
    )
    first = read_offset(paging.cursor)
    plan = make_plan(
        transcripts,
        choose_model(body.model),
        retry=body.retry,
        with_skipped=bool(body.sessions),
        first=first,
        limit=paging.limit,
    )
    return plan_out(plan.planner, plan.parts, plan.later)


@router.post("/distillations", response={202: JobOut})
def start_distillation(request: HttpRequest, body: DistillationIn, key: str | None = KEY) -> Status[JobOut]:
    """Start a distillation, which spends money.

    `digest` is the dry run's; if that is out of date, a 409 brings the new `dry_run`.
    """
    actor_of(request).require(Role.MEMBER, "distil")
    sessions = choose_sessions(body.agent, body.sessions, actor_of(request))
    # Slow, so before the lock.
    plan = make_plan(
        load_sessions(sessions, actor_of(request)),
        choose_model(body.model),
        retry=body.retry,
        with_skipped=bool(body.sessions),
    )

    def start() -> JobOut:
        return job_out(
            services.start_plan(
                actor=actor_of(request), plan=plan, digest=body.digest, sessions=sessions, write=body.write
            )
        )

    return start_once(request, key, start)


class CuePlanIn(Strict):
    agent: Text = Field("", description="Blank for every space that you can read.")
    project: Text = ""
    model: Text | None = None


class CueWritingIn(CuePlanIn):
    digest: Text


@router.post("/distillations/cues/dry-run", response=cues.CuePlanOut)
def plan_cues(request: HttpRequest, body: CuePlanIn) -> cues.CuePlanOut:
    """Show the requests that would ask a model for the cues of records that have none, and their price."""
    return cues.make_plan(actor_of(request), choose_model(body.model), body.agent, body.project).out()


@router.post("/distillations/cues", response={202: JobOut})
def start_cues(request: HttpRequest, body: CueWritingIn, key: str | None = KEY) -> Status[JobOut]:
    """Ask a model for those cues, which spends money. `digest` is the dry run's."""
    actor = actor_of(request)
    plan = cues.make_plan(actor, choose_model(body.model), body.agent, body.project)
    return start_once(
        request, key, lambda: job_out(cues.start_plan(actor=actor, plan=plan, digest=body.digest))
    )


@router.get("/imports/sessions/{job_id}/requests", response=Listing[dict[str, Any]])
def list_upload_requests(
    request: HttpRequest, job_id: int, cursor: Annotated[int, Field(ge=0)] = 0
) -> Listing[dict[str, Any]]:
    """The exact requests that distilling a previewed upload would send. Only its uploader can read them."""
    parts, later = plan_upload(actor=actor_of(request), job_id=job_id, first=cursor)
    return {"items": [part.body for part in parts], "next": None if later is None else str(later)}


@router.get("/distillations/dropped", response=Listing[ClaimOut])
def list_dropped(request: HttpRequest, paging: Query[Paging], model: str = "") -> Listing[ClaimOut]:
    return paging.take(services.list_dropped(model, actor=actor_of(request))).listing(claim_out)


@router.get("/distillations/rates", response=Listing[RateOut])
def list_rates(request: HttpRequest) -> Listing[RateOut]:
    return {"items": services.drop_rates(actor_of(request)), "next": None}


class InSpace(Strict):
    agent: Text


class WorkIn(InSpace):
    skipped: bool = Field(False, description="Also the sessions that were skipped.")


class NextIn(WorkIn):
    fresh: bool = Field(False, description="Take no request that is out already, and don't count `left`.")


class HandoutIn(InSpace):
    id: Text


class ReplyIn(HandoutIn):
    model: Text = Field(description="The model that wrote the reply. It is shown as your word.")
    reply: Text | dict[str, Any]


class OrderIn(InSpace, orders.Terms):
    pass


class RescueIn(InSpace):
    claim: int = Field(ge=0, le=2**62)
    text: Text


class SkillIn(InSpace):
    ids: list[Text] = Field(max_length=MAX_PROCEDURES)
    name: Text
    description: Text = ""


@router.post("/distillations/outlook", response=Outlook)
def look_ahead(request: HttpRequest, body: WorkIn) -> Outlook:
    """Say how much a model of your own would be sent, and what is left out."""
    return handouts.look_ahead(actor=actor_of(request), space=body.agent, with_skipped=body.skipped)


@router.post("/distillations/give-back", response=dict[str, str])
def give_back(request: HttpRequest, body: HandoutIn) -> dict[str, str]:
    """Give back a request that got no reply, so that its turns are offered again at once."""
    handouts.give_back(actor=actor_of(request), space=body.agent, ident=body.id)
    return {"id": body.id}


@router.post("/distillations/next", response=handouts.Handout)
def hand_out(request: HttpRequest, body: NextIn) -> handouts.Handout:
    """Take one request, for a model of your own. `id` is null when none is left."""
    return handouts.hand_out(
        actor=actor_of(request), space=body.agent, with_skipped=body.skipped, fresh=body.fresh
    )


@router.post("/distillations/submit", response=handouts.Submitted)
def submit(request: HttpRequest, body: ReplyIn) -> handouts.Submitted:
    """Hand in the reply to a request. It is safe to repeat."""
    reply = body.reply if isinstance(body.reply, str) else json.dumps(body.reply)
    return handouts.submit(
        actor=actor_of(request), space=body.agent, ident=body.id, model=body.model, reply=reply
    )


@router.get("/distillations/orders", response=Listing[orders.OrderOut])
def list_orders(request: HttpRequest) -> Listing[orders.OrderOut]:
    return {"items": list(map(orders.order_out, orders.list_orders(actor_of(request)))), "next": None}


@router.put("/distillations/orders", response=orders.OrderOut)
def set_order(request: HttpRequest, body: OrderIn) -> orders.OrderOut:
    """Set a standing order, which spends money.

    The space's quiet sessions are distilled from now on, up to the cap each month.
    """
    terms = orders.Terms(model=body.model, monthly_usd=body.monthly_usd)
    return orders.order_out(orders.set_order(actor=actor_of(request), space=body.agent, terms=terms))


@router.delete("/distillations/orders/{agent}", response=orders.OrderOut)
def end_order(request: HttpRequest, agent: str) -> orders.OrderOut:
    return orders.order_out(orders.set_order(actor=actor_of(request), space=agent, terms=None))


@router.post("/review/rescue", response={201: RecordOut})
def rescue_claim(request: HttpRequest, body: RescueIn) -> Status[dict[str, Any]]:
    record = rescue(actor=actor_of(request), space=body.agent, claim_id=body.claim, text=body.text)
    return Status(201, record_out(record) | warning_out(body.text))


@router.post("/review/draft-skill", response=dict[str, str])
def draft_a_skill(request: HttpRequest, body: SkillIn) -> dict[str, str]:
    """The text of a SKILL.md, under `skill`. Nothing is stored."""
    procedures = [get_record(body.agent, ident, actor_of(request)) for ident in dict.fromkeys(body.ids)]
    return {"skill": draft_skill(body.name, body.description, procedures)}
