"""The pages that list, show and edit employees."""

from decimal import Decimal
from itertools import pairwise

from django.contrib import messages
from django.http import FileResponse, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST, require_safe

from alembic_client.text import diff_lines
from employees import forms, services, starters, transfer
from employees.connectors.services import list_connectors, list_failing_connectors
from employees.core.definition import Definition
from employees.schedules.declarations import CostNotAgreed
from employees.schedules.views import present_schedules
from employees.transfer import Format
from foundation.accounts.models import Role
from foundation.core.money import format_usd
from foundation.gateway.catalogue import priced_models
from foundation.paging import paginate
from foundation.web.forms import bind, form_view, refusals_on, render_form, require_valid
from foundation.web.requests import actor_of
from foundation.web.responses import download_response, zip_response
from memory.projects.services import list_names
from memory.spaces.services import list_destinations
from skills.services import list_skills


@require_safe
def employee_list(request: HttpRequest) -> HttpResponse:
    archived = "archived" in request.GET
    page = paginate(services.list_employees(archived=archived), request.GET.get("cursor"), limit=100)
    context = {"page": page, "archived": archived}
    if not archived and actor_of(request).is_member:
        context |= {"examples": starters.list_unhired(), "unimported": transfer.list_unimported()}
    return render(request, "employees/list.html", context)


@require_POST
def hire_example(request: HttpRequest, slug: str) -> HttpResponse:
    return redirect(starters.hire_example(actor=actor_of(request), slug=slug))


@require_safe
def employee_detail(request: HttpRequest, slug: str) -> HttpResponse:
    employee = services.get_employee(slug)
    skills = list_skills().in_bulk(employee.definition.skills, field_name="name")
    context = {
        "employee": employee,
        "skills": [skills[name] for name in employee.definition.skills],
        "registered": set(list_connectors().values_list("name", flat=True)),
        "failing": set(list_failing_connectors().values_list("name", flat=True)),
        "signed_out": set(list_connectors().filter(needs_sign_in=True).values_list("name", flat=True)),
        "schedules": present_schedules(employee, actor_of(request)),
    }
    return render(request, "employees/detail.html", context)


@require_safe
def version_list(request: HttpRequest, slug: str) -> HttpResponse:
    employee = services.get_employee(slug)
    page = paginate(services.list_versions(employee), request.GET.get("cursor"), limit=20)
    earlier = services.list_versions(employee).filter(
        number__lt=min((v.number for v in page.rows), default=0)
    )
    texts = [
        transfer.dump_definition(Definition.model_validate(v.file), Format.YAML)
        for v in (*page.rows, *earlier[:1])
    ]
    changes = [diff_lines(before, after) for after, before in pairwise([*texts, ""])]
    context = {"employee": employee, "page": page, "versions": list(zip(page.rows, changes, strict=False))}
    return render(request, "employees/versions.html", context)


@form_view
def edit_employee(request: HttpRequest, slug: str | None = None) -> HttpResponse:
    actor = actor_of(request)
    actor.require(Role.MEMBER, "hire or edit employees")
    employee = services.get_employee(slug) if slug else None
    form = bind(
        forms.EmployeeForm,
        request,
        employee=employee,
        spaces=[one.name for one in list_destinations(actor)],
        projects=list_names(actor),
        is_admin=actor.is_admin,
    )
    monthly_cost = None
    if form.is_valid():
        with refusals_on(form, forms.FIELDS_BY_KEY):
            try:
                return _save(request, form)
            except CostNotAgreed as error:
                monthly_cost = format_usd(error.cost or Decimal(0))
                raise
    context = {
        "employee": employee,
        "monthly_cost": monthly_cost,
        "skills": list_skills(),
        "chosen_skills": form["skills"].value() or [],
        "models": priced_models(),
    }
    return render_form(request, "employees/edit.html", form, context)


def _save(request: HttpRequest, form: forms.EmployeeForm) -> HttpResponse:
    saved, change = services.save_employee(
        actor=actor_of(request),
        definition=form.to_definition(),
        based_on=form.cleaned_data["based_on"],
        agreed_monthly_usd=form.cleaned_data["max_monthly_usd"],
        deleted_schedules=form.deleted_schedules,
    )
    news = {"new": f"Hired {saved.name}.", "updated": f"Saved version {saved.version}."}
    messages.success(request, news.get(change, "Nothing had changed."))
    return redirect("dry-run" if change == "new" else "employee", saved.slug)


@require_POST
def set_archived(request: HttpRequest, slug: str, archived: bool) -> HttpResponse:
    return redirect(services.set_archived(actor=actor_of(request), slug=slug, archived=archived))


@require_safe
def download_file(request: HttpRequest, slug: str) -> HttpResponse:
    employee = services.get_employee(slug)
    file_format = require_valid(forms.ExportForm(request.GET))["format"]
    text = transfer.dump_definition(employee.definition, file_format)
    return download_response(text.encode(), f"{employee.slug}.{file_format}")


@require_safe
def export_employees(request: HttpRequest) -> FileResponse:
    file_format = require_valid(forms.ExportForm(request.GET))["format"]
    return zip_response(request, transfer.export_employees(file_format), "employees.zip")
