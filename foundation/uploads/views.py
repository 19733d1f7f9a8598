from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from foundation.accounts.models import Role
from foundation.uploads import services
from foundation.uploads.forms import UploadForm
from foundation.web.forms import bind, form_view, refusals_on, render_form
from foundation.web.requests import actor_of


@form_view
def upload(
    request: HttpRequest, app: str, form_class: type[UploadForm] = UploadForm, **options: Any
) -> HttpResponse:
    """An app's import page. Its URL names the app, which brings `import.html` and the task `<app>.import`."""
    actor = actor_of(request)
    actor.require(Role.MEMBER, "import")
    form = bind(form_class, request, **options)
    if form.is_valid():
        with refusals_on(form):
            job = services.start_import(actor=actor, kind=f"{app}.import", **form.cleaned_data)
            return redirect("job", job.pk)
    return render_form(request, f"{app}/import.html", form)


@require_POST
def confirm_import(request: HttpRequest, job_id: int) -> HttpResponse:
    return redirect("job", services.confirm_import(actor=actor_of(request), job_id=job_id).pk)
