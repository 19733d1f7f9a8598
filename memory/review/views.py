from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.vary import vary_on_headers

from foundation.accounts.actors import Actor
from foundation.core.errors import Conflict, Invalid
from foundation.core.text import counted, unify_line_ends
from foundation.paging import paginate
from foundation.web.forms import bind, form_view, require_valid
from foundation.web.requests import actor_of, is_htmx
from memory.access import private_spaces
from memory.core.records import DEFAULT_AGENT, Status
from memory.models import Record
from memory.reading import find_relatives, get_record_by_key, list_history
from memory.review import forms, services
from memory.services import warn_of_secrets
from memory.spaces.forms import ShareForm
from memory.spaces.sharing import draft_copy, list_copies

_AROUND_QUOTE = 600


@form_view
@vary_on_headers("HX-Request")
def review(request: HttpRequest) -> HttpResponse:
    """One record at a time. Each action answers with the next."""
    actor, filters = actor_of(request), forms.QueueForm(request.GET)
    pending = services.list_pending(actor=actor, **require_valid(filters))
    context: dict[str, Any] = {"form": filters}
    record = pending.first()
    if request.method == "POST":
        action = forms.ActionForm(request.POST)
        action.offer_rows("supersedes", Record.objects.visible_to(actor))
        given = require_valid(action)
        judged = get_record_by_key(given["record"], actor)
        stays = given["action"] in ("undo", "comment")
        try:
            context["news"] = _act(actor, judged, given)
            if given["action"] == "edit" and judged.agent in private_spaces():
                context["wording"] = list_history(judged, actor)[-1][1]
        except (Conflict, Invalid) as error:
            context["refusal"] = str(error)
            context["may_be_secret"] = error.field == "anyway"
            stays = not isinstance(error, services.AlreadyJudged)
            context["typed" if stays else "unsaved"] = given
        record = pending.filter(pk__gte=judged.pk + (not stays)).first() or pending.first()
        context["ticked"] = given["supersedes"] if record == judged else ()
    if record:
        context |= _present(record, actor) | {
            "place": pending.filter(pk__lte=record.pk).count(),
            "count": pending.count(),
        }
    context["last"] = services.find_last_verdict(actor)
    if not is_htmx(request):
        filters.offer_choices(actor)
    return render(request, "review/_card.html" if is_htmx(request) else "review/one.html", context)


def _act(actor: Actor, record: Record, given: dict[str, Any]) -> str:
    subject: dict[str, Any] = {"actor": actor, "agent": record.agent}
    share = given["share"] if given["action"] == "share" else ""
    older = [one.ident for one in given["supersedes"]]
    beyond = {one.agent for one in given["supersedes"]} - {record.agent, share}
    if beyond and given["action"] in ("approve", "share", "edit"):
        raise Invalid(
            f"A ticked record is in {min(beyond)}. Share this one there to replace it, or untick it."
        )
    project = None if given["project"] == given["shown_project"] else given["project"]
    replaced = f", in the place of {counted(len(older), 'older record')}" * bool(older)
    match given["action"]:
        case "approve":
            services.judge(
                **subject, idents=[record.ident], verdict=Status.APPROVED, supersedes=older, project=project
            )
            return f"Approved{replaced}."
        case "share":
            require_valid(ShareForm(given, actor=actor))
            if given["text"] and given["text"] != unify_line_ends(record.text).strip():
                raise Invalid(
                    "You have edited it, so nothing was shared. Save it in your words, and share that."
                )
            services.judge(
                **subject,
                idents=[record.ident],
                verdict=Status.APPROVED,
                supersedes=older,
                share=share,
                project=project,
            )
            if not any(copy.agent == share and not copy.is_withdrawn for copy in list_copies(record, actor)):
                return f"Approved{replaced}. {share} has the same already, so nothing was copied."
            return f"Approved, and shared to {share}{replaced}."
        case "reject":
            services.judge(**subject, idents=[record.ident], verdict=Status.REJECTED, reason=given["reason"])
            return "Rejected."
        case "edit":
            if (warning := warn_of_secrets(given["text"])) and not given["anyway"]:
                raise Invalid(f"{warning} Take it out, or tick the box under it.", field="anyway")
            services.edit(
                **subject, ident=record.ident, text=given["text"], supersedes=older, project=project
            )
            return f"Saved in your own words{replaced}."
        case "undo":
            services.undo(**subject, ident=record.ident, event=given["event"])
            return "Undone." + " Its shared copy is retracted, and stays readable until you erase it." * bool(
                list_copies(record, actor)
            )
        case "comment":
            services.add_comment(**subject, ident=record.ident, text=given["text"])
    return ""


def _present(record: Record, actor: Actor) -> dict[str, Any]:
    relatives = find_relatives(record, actor)
    context: dict[str, Any] = {
        "record": record,
        "similar": services.find_similar(record, actor=actor),
        **relatives,
    }
    if actor.is_member and record.agent in private_spaces():
        context |= {
            "share_form": ShareForm(actor=actor, besides=record.agent, initial={"share": DEFAULT_AGENT}),
            "copy": draft_copy(record),
        }
    source = relatives["source"]
    if isinstance(source, Record):
        quote, position = record.data["quote"], record.data.get("position", 0)
        start = position if source.text.startswith(quote, position) else source.text.find(quote)
        before, after = source.text[:start], source.text[start + len(quote) :]
        context |= {
            "turns": services.find_surroundings(source),
            "before": "…" * (len(before) > _AROUND_QUOTE) + before[-_AROUND_QUOTE:],
            "after": after[:_AROUND_QUOTE] + "…" * (len(after) > _AROUND_QUOTE),
        }
    return context


@form_view
def review_list(request: HttpRequest) -> HttpResponse:
    actor, bulk = actor_of(request), bind(forms.BulkForm, request)
    bulk.offer_rows("records", Record.objects.visible_to(actor))
    if bulk.is_valid():
        given, judged = bulk.cleaned_data, 0
        for record in given["records"]:
            try:
                verdict, reason = Status(given["verdict"]), given["reason"]
                services.judge(
                    actor=actor, agent=record.agent, idents=[record.ident], verdict=verdict, reason=reason
                )
                judged += 1
            except services.AlreadyJudged as error:
                messages.warning(request, str(error))
        messages.success(request, f"You {given['verdict']} {counted(judged, 'record')}.")
        return redirect(request.get_full_path())
    filters = forms.QueueForm(request.GET)
    page = paginate(services.list_pending(actor=actor, **require_valid(filters)), request.GET.get("cursor"))
    filters.offer_choices(actor)
    return render(request, "review/list.html", {"form": filters, "bulk": bulk, "page": page})


def backlog(request: HttpRequest) -> dict[str, object]:
    """A context processor. A template calls the function, so only pages that show the count pay for it."""
    return {"measure_backlog": lambda: services.measure_backlog(actor_of(request))}
