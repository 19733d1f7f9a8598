from contextlib import suppress

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe
from django.views.decorators.vary import vary_on_headers

from foundation.jobs import services
from foundation.jobs.results import read_result
from foundation.paging import paginate
from foundation.web.forms import Form, require_valid
from foundation.web.requests import actor_of, is_htmx, next_path


class DismissalForm(Form):
    until = forms.DateTimeField(required=False)
    """When the page was drawn, so that a failure which it didn't show stays."""


@require_safe
def job_list(request: HttpRequest) -> HttpResponse:
    page = paginate(
        services.list_jobs(actor_of(request)).defer("params", "result"), request.GET.get("cursor")
    )
    return render(request, "jobs/list.html", {"page": page})


@require_safe
@vary_on_headers("HX-Request")
def job_detail(request: HttpRequest, job_id: int) -> HttpResponse:
    template = "jobs/_job.html" if is_htmx(request) else "jobs/detail.html"
    job = services.get_job(job_id, actor_of(request))
    return render(request, template, {"job": job, "result": read_result(job)})


@require_POST
def cancel_job(request: HttpRequest, job_id: int) -> HttpResponse:
    with suppress(services.AlreadyEnded):  # The page that follows shows how.
        services.cancel_job(actor=actor_of(request), job_id=job_id)
    if is_htmx(request):
        return HttpResponse(status=204)
    return redirect(next_path(request) or reverse("job", args=[job_id]))


@require_POST
def dismiss_failures(request: HttpRequest) -> HttpResponse:
    services.dismiss_failures(actor=actor_of(request), **require_valid(DismissalForm(request.POST)))
    return redirect("home")
