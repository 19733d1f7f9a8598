from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from foundation.web.forms import require_valid
from foundation.web.requests import actor_of, as_arguments
from sessions.forms import HistorySpaceForm
from sessions.local import services


@require_POST
def preview_histories(request: HttpRequest) -> HttpResponse:
    actor = actor_of(request)
    services.require_disk(actor)
    destination = require_valid(HistorySpaceForm(request.POST, actor=actor))
    job = services.preview_histories(
        actor=actor, formats=request.POST.get("formats", "").split(), **as_arguments(destination)
    )
    return redirect("job", job.pk)
