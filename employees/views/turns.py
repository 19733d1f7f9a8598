"""The dry run, the button that pays for it, and the pages of runs."""

from urllib.parse import urlencode

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST, require_safe
from django.views.decorators.vary import vary_on_headers
from django_htmx.http import replace_url

from alembic_client.errors import Conflict
from alembic_client.masking import mask
from alembic_client.terms import query_terms
from alembic_client.text import diff_lines
from employees import forms, runs, services
from employees.dryrun import DryRun, dry_run
from foundation.core.tokens import estimate_tokens
from foundation.paging import paginate
from foundation.web.forms import form_view, refusals_on, render_form, require_valid
from foundation.web.once import changes_nothing
from foundation.web.requests import actor_of, is_htmx
from memory.core.closeness import is_answer
from memory.core.records import Store
from memory.provenance.exposures import list_seen
from memory.queries import get_record_by_key
from memory.recall import Recalled

MAX_QUERY = 4000


@changes_nothing
@form_view
@vary_on_headers("HX-Request")
def dry_run_page(request: HttpRequest, slug: str) -> HttpResponse:
    employee = services.get_employee(slug)
    given = request.POST if request.method == "POST" else request.GET if "goal" in request.GET else None
    form = forms.GoalForm(given, actor=actor_of(request))
    context: dict[str, object] = {"employee": employee}
    if form.is_valid():
        with refusals_on(form):
            context |= _present(request, dry_run(employee, actor=actor_of(request), **form.cleaned_data))
    template = "employees/_preview.html" if is_htmx(request) else "employees/dry_run.html"
    response = render_form(request, template, form, context)
    if is_htmx(request) and form.is_valid():  # So that it can be reloaded, or sent to a colleague.
        query = urlencode({key: mask(value)[0] for key, value in form.cleaned_data.items() if value})
        replace_url(response, f"{request.path}?{query}" if 0 < len(query) <= MAX_QUERY else request.path)
    return response


@require_POST
def start_run(request: HttpRequest, slug: str) -> HttpResponse:
    employee = services.get_employee(slug)
    agreed = require_valid(consent := forms.RunForm(request.POST))
    if not agreed["goal"]:
        return dry_run_page(request, slug)
    preview = dry_run(employee, agreed["goal"], actor_of(request), agreed["project"])
    try:
        return redirect(
            runs.start_run(
                actor=actor_of(request),
                preview=preview,
                digest=agreed["digest"],
                key=consent.key_for(preview.goal),
            )
        )
    except Conflict as error:
        context = {
            "employee": employee,
            "form": forms.GoalForm(
                initial={"goal": preview.goal, "project": preview.project}, actor=actor_of(request)
            ),
            "is_stale": isinstance(error, runs.Stale),
            "changes": diff_lines(agreed["shown"], preview.summary) if agreed["shown"] else [],
        }
        return render(
            request, "employees/dry_run.html", context | _present(request, preview), status=error.status
        )


def _explain(one: Recalled) -> str:
    if not one.matches:
        return "it is recent"
    if is_answer(one.record.fit.cosine, one.record.fit.share):
        return "it matches the goal"
    if one.record.store == Store.TRANSCRIPT:
        return "it is a weak match, or was said near a better one"
    return "it is a weak match"


def _present(request: HttpRequest, preview: DryRun) -> dict[str, object]:
    obstacle = preview.offer.find_obstacle(actor_of(request))
    chosen = [
        (one.record, _explain(one), estimate_tokens(line))
        for one, line in zip(preview.memory.included, preview.memory.lines, strict=True)
    ]
    return {
        "preview": preview,
        "chosen": chosen,
        "terms": query_terms(preview.goal),
        "run_form": forms.RunForm.carrying(preview),
        "obstacle": obstacle,
    }


@require_safe
def run_list(request: HttpRequest, slug: str | None = None, record: int | None = None) -> HttpResponse:
    employee = services.get_employee(slug) if slug else None
    seen = None if record is None else get_record_by_key(record, actor_of(request))
    page = paginate(
        runs.list_runs(actor=actor_of(request), employee=employee.slug if employee else None, record=seen),
        request.GET.get("cursor"),
    )
    return render(request, "employees/runs.html", {"page": page, "employee": employee, "record": seen})


@require_safe
@vary_on_headers("HX-Request")
def run_detail(request: HttpRequest, run_id: int) -> HttpResponse:
    run = runs.get_run(run_id, actor_of(request))
    template = "employees/_reply.html" if is_htmx(request) else "employees/run.html"
    return render(
        request, template, {"run": run, "job": run.job, "records": list_seen(actor_of(request), run=run)}
    )
