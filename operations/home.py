from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render, resolve_url
from django.utils import timezone
from django.views.decorators.http import require_safe
from more_itertools import take, unique_everseen

from alembic_client.answers import Use
from alembic_client.documents.kinds import DOCUMENT_PREFIX
from alembic_client.terms import query_terms
from alembic_client.text import clean
from conversations.approvals import list_waiting
from distillation.orders import list_orders
from employees import services as employees
from employees.connectors.services import list_failing_connectors
from employees.schedules import services as schedules
from employees.schedules.pauses import describe_pause
from foundation.accounts.actors import COMMAND_LINE, Actor
from foundation.gateway.ledger import list_calls
from foundation.gateway.models import CallState
from foundation.jobs.services import list_recent_failures
from foundation.web.requests import actor_of
from memory import queries
from memory.core.records import Origin, Status, Store
from memory.models import CodingSession, Exposure, Session
from memory.projects.services import list_projects
from memory.review.queue import list_conflicts
from memory.spaces.services import list_recent_visits
from operations import demo
from operations.demo.removing import list_example_sessions

_COMPARED = 10
_FAILURES_READ, _FAILURES_SHOWN = 100, 3
_INNER_PAGES = {"Import history": "sessions-import", "Budgets": "spend", "Standing orders": "standing-orders"}
_ADMINS_PAGES = {"Webhooks": "webhooks"}


@require_safe
def home(request: HttpRequest) -> HttpResponse:
    actor = actor_of(request)
    context = {
        "first_steps": _list_first_steps(actor),
        "has_examples": list_example_sessions(actor).filter(space=demo.AGENT).exists(),
        "decisions": list(queries.list_current(actor, store=Store.DECISION)[:8]),
        "conflicts": list_conflicts(actor, among=_COMPARED),
        "failures": _summarise_failures(actor),
        "halted": [(schedule, describe_pause(schedule)) for schedule in schedules.list_halted()],
        "failing": schedules.list_failing(actor),
        "silent": list_failing_connectors() if actor.is_admin else (),
        "stopped_orders": [order for order in list_orders(actor) if order.note],
        "permits": list_waiting(actor)[:10],
        "visits": list_recent_visits(actor),
        "unresolved": list_calls().filter(state=CallState.UNKNOWN).count(),
    }
    return render(request, "home.html", context)


def _summarise_failures(actor: Actor) -> dict[str, object]:
    """Count the jobs that did not finish, and pick the latest of each cause. A schedule has a notice of its own."""
    until = timezone.now()
    jobs = list_recent_failures(actor).exclude(kind=schedules.KIND)
    latest = unique_everseen(jobs[:_FAILURES_READ], key=lambda job: job.error)
    return {"count": jobs.count(), "latest": take(_FAILURES_SHOWN, latest), "until": until.isoformat()}


def _list_first_steps(actor: Actor) -> dict[str, bool]:
    """Return which of the first steps are done. The list is empty once the person is under way."""
    claims = queries.list_records(actor=actor, origin=Origin.DISTILLED)
    people = [actor.name, COMMAND_LINE.name]
    sessions = Session.objects.visible_to(actor).filter(is_example=False, author__in=people)
    steps = {
        "rules": claims.exclude(space=demo.AGENT).in_status(Status.APPROVED).exists(),
        "import": sessions.exclude(ident__startswith=DOCUMENT_PREFIX).exists(),
        "stop": Exposure.objects.filter(use=Use.STOP, coding_session__person__in=people).exists(),
    }
    # Stops are pruned into counts that name nobody, so any record that has reached their agent ends the steps too.
    is_connected = CodingSession.objects.filter(person__in=people).exists()
    return {} if steps["rules"] and steps["import"] and is_connected else steps


@require_safe
def jump(request: HttpRequest) -> HttpResponse:
    """What Ctrl+K offers for some words, besides the sidebar's pages."""
    actor, words = actor_of(request), clean(request.GET.get("q", "")).strip()[:300]
    pages = _INNER_PAGES | (_ADMINS_PAGES if actor.is_admin else {})
    places = [
        *(
            ("Page", name, resolve_url(to))
            for name, to in pages.items()
            if words and words.lower() in name.lower()
        ),
        *(
            ("Project", one.name, resolve_url(one))
            for one in list_projects(actor).filter(name__icontains=words)[:4]
        ),
        *(
            ("Employee", one.name, resolve_url(one))
            for one in employees.list_employees()
            if words.lower() in f"{one.slug} {one.name}".lower()
        ),
    ]
    answers = queries.find_answers(words, actor=actor) if words else []
    return render(
        request, "_jump.html", {"places": places[:8], "answers": answers, "terms": query_terms(words)}
    )


@login_not_required
@require_safe
def healthz(request: HttpRequest) -> HttpResponse:
    return JsonResponse({"status": "ok"})
