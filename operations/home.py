from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from conversations.approvals import list_waiting
from distillation.orders import list_orders
from employees import runs
from employees import services as employees
from employees.schedules import services as schedules
from employees.schedules.pauses import describe_pause
from foundation.gateway.spend import summarise_spend
from foundation.jobs.services import list_recent_failures
from foundation.web.requests import actor_of
from memory import reading
from memory.spaces.services import list_recent_visits
from skills import services as skills


@require_safe
def home(request: HttpRequest) -> HttpResponse:
    actor = actor_of(request)
    context = {
        "records": reading.count_records(actor),
        "skills": skills.list_skills().count(),
        "employees": list(employees.list_employees()),
        "runs": runs.list_runs(actor=actor)[:5],
        "failed": list_recent_failures(actor, except_kind=schedules.KIND),
        "halted": [(schedule, describe_pause(schedule)) for schedule in schedules.list_halted()],
        "failing": schedules.list_failing(actor),
        "stopped_orders": [order for order in list_orders(actor) if order.note],
        "permits": list_waiting(actor)[:10],
        "visits": list_recent_visits(actor),
        "spend": summarise_spend(),
    }
    return render(request, "home.html", context)


@login_not_required
@require_safe
def healthz(request: HttpRequest) -> HttpResponse:
    return JsonResponse({"status": "ok"})
