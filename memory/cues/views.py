from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_safe

from alembic_client.errors import Conflict
from foundation.accounts.models import Role
from foundation.paging import paginate
from foundation.web.forms import form_view, refusals_on, render_form, require_valid
from foundation.web.requests import actor_of
from memory.core.cues import join_cues
from memory.core.records import KNOWLEDGE, Status
from memory.cues import services, sets
from memory.cues.forms import CueActionForm, CuesForm
from memory.cues.models import CueSet
from memory.cues.trials import StoredCommands
from memory.models import Record
from memory.queries import get_record_by_key

HELD_PER_PAGE = 10
_NEWS = {
    "on": "Its cues are on.",
    "discard": "The held cues are discarded.",
    "pin": "Pinned to the brief.",
    "unpin": "Unpinned.",
}


@form_view
def edit_cues(request: HttpRequest, pk: int) -> HttpResponse:
    """Show a record's cues to edit and try, and take the buttons that stand beside them on other pages."""
    record = get_record_by_key(pk, actor := actor_of(request))
    actor.require(Role.MEMBER, "change cues")
    current = sets.find_current(record) or CueSet()
    context: dict[str, Any] = {
        "record": record,
        "current": current,
        "version": services.count_versions(record),
    }
    if request.method != "POST":
        if record.is_withdrawn or record.store not in KNOWLEDGE:
            return redirect(record)
        form = CuesForm.showing(join_cues(current.when, current.held))
        return render_form(
            request, "cues/edit.html", form, context | {"trials": services.try_cues(record, actor)}
        )
    given = require_valid(CueActionForm(request.POST))
    if given["action"] in _NEWS:
        _press(request, record, given["action"], given["version"])
        return redirect("held-cues") if given["in_review"] else redirect(record)
    form = CuesForm(request.POST)
    context["is_stale"] = given["version"] != context["version"]
    if form.is_valid():
        context["trials"] = trials = services.try_cues(record, actor, form.cues)
        already_on = current.when.get("commands", ())
        context["must_insist"] = any(one["often"] and one["cue"] not in already_on for one in trials)
        if given["action"] == "insist" or (given["action"] == "save" and not context["must_insist"]):
            with refusals_on(form):
                services.set_cues(
                    actor=actor,
                    space=record.space,
                    ident=record.ident,
                    when=form.cues,
                    version=given["version"],
                )
                messages.success(request, "Its cues are saved.")
                is_pending = record.status == Status.PENDING
                return redirect(f"{reverse('review')}?record={pk}" if is_pending else record)
    return render_form(request, "cues/edit.html", form, context)


def _press(request: HttpRequest, record: Record, action: str, version: int) -> None:
    subject: dict[str, Any] = {"actor": actor_of(request), "space": record.space, "ident": record.ident}
    try:
        if action in ("pin", "unpin"):
            services.set_pin(**subject, is_pinned=action == "pin")
        else:
            services.settle_held(**subject, is_on=action == "on", version=version)
        messages.success(request, _NEWS[action])
    except Conflict as error:
        messages.warning(request, str(error))


@require_safe
def held_cues(request: HttpRequest) -> HttpResponse:
    actor = actor_of(request)
    page = paginate(services.list_held(actor), request.GET.get("cursor"), HELD_PER_PAGE)
    commands = {record.project: StoredCommands(actor, record.project) for record in page.rows}
    rows = [(record, commands[record.project]) for record in page.rows]
    return render(request, "cues/held.html", {"page": page, "rows": rows})
