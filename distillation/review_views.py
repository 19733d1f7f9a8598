"""The review's tabs for dropped claims and for drafting a skill."""

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from alembic_client.errors import Conflict, Invalid
from distillation import services
from distillation.rescue import rescue, rescued_id
from distillation.skill_drafts import draft_skill, list_procedures
from foundation.accounts.models import Role
from foundation.paging import paginate
from foundation.web.forms import (
    Form,
    LongText,
    Rows,
    bind,
    form_view,
    refusals_on,
    render_form,
    require_valid,
)
from foundation.web.requests import actor_of
from foundation.web.responses import download_response
from memory.access import private_spaces
from memory.queries import list_records
from memory.services import warn_of_secrets

MAX_OFFERED = 500


class RescueForm(Form):
    claim = forms.IntegerField(min_value=0, max_value=2**62)
    agent = forms.CharField()
    text = LongText(required=False)
    anyway = forms.BooleanField(required=False)


@form_view
def dropped(request: HttpRequest) -> HttpResponse:
    actor, refused = actor_of(request), None
    if request.method == "POST":
        actor.require(Role.MEMBER, "review")
        given = require_valid(RescueForm(request.POST))
        try:
            if (warning := warn_of_secrets(given["text"])) and not given["anyway"]:
                raise Invalid(f"{warning} Take it out, or tick the box under it.", field="anyway")
            rescue(actor=actor, space=given["agent"], claim_id=given["claim"], text=given["text"])
            messages.success(request, "Saved in your own words.")
            return redirect(request.get_full_path())
        except (Conflict, Invalid) as error:
            refused = given | {"error": error}
    page = paginate(
        services.list_dropped(request.GET.get("model", ""), actor=actor), request.GET.get("cursor")
    )
    saved = {
        one.ident: one
        for one in list_records(actor=actor).filter(
            space__in={claim.batch.space for claim in page.rows},
            ident__in=[rescued_id(claim.pk) for claim in page.rows],
        )
    }
    rows = [(claim, saved.get(rescued_id(claim.pk))) for claim in page.rows]
    context = {"page": page, "rows": rows, "rates": services.drop_rates(actor), "refused": refused}
    return render(request, "distillation/dropped.html", context)


class SkillForm(Form):
    name = forms.CharField(max_length=64, help_text="Lowercase letters, digits and hyphens.")
    description = forms.CharField(required=False, max_length=1024, help_text="When an agent should use it.")
    procedures = Rows(None, error_messages={"required": "Tick at least one procedure."})


@form_view
def skill_draft(request: HttpRequest) -> HttpResponse:
    procedures, form = list_procedures(actor_of(request)), bind(SkillForm, request)
    form.offer_rows("procedures", procedures)
    context = {"procedures": procedures[:MAX_OFFERED], "ticked": request.POST.getlist("procedures")}
    if form.is_valid():
        with refusals_on(form):
            chosen = list(form.cleaned_data["procedures"].order_by("at", "id"))
            text = draft_skill(form.cleaned_data["name"], form.cleaned_data["description"], chosen)
            if "download" in request.POST:
                return download_response(text.encode(), "SKILL.md")
            is_private = not private_spaces().isdisjoint(one.space for one in chosen)
            return render(
                request,
                "distillation/skill.html",
                context | {"form": form, "text": text, "is_private": is_private},
            )
    return render_form(request, "distillation/skill.html", form, context)
