from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.loader import render_to_string
from django.views.decorators.http import require_POST, require_safe
from django_htmx.http import trigger_client_event

from alembic_client.errors import AlembicError
from conversations import approvals, services
from conversations.models import Conversation, Turn
from conversations.shapes import compaction_out, status_out, steps_of
from employees.core.steps import MAX_STEPS
from employees.services import get_employee
from foundation.gateway.forms import ConsentForm
from foundation.paging import paginate
from foundation.web.forms import LongText, bind, form_view, refusals_on, render_form
from foundation.web.once import changes_nothing
from foundation.web.requests import actor_of
from memory.projects.forms import ProjectForm

TURNS_PER_PAGE = 30


class MessageForm(ConsentForm):
    message = LongText(required=False)


def _find(request: HttpRequest, slug: str | None, ident: str | None) -> Conversation:
    return (
        services.get_conversation(ident, actor=actor_of(request))
        if ident
        else services.new_conversation(get_employee(slug or ""), request.GET.get("project", ""))
    )


@require_safe
def conversation_list(request: HttpRequest) -> HttpResponse:
    page = paginate(services.list_conversations(actor=actor_of(request)), request.GET.get("cursor"))
    return render(request, "conversations/list.html", {"page": page})


@form_view
def chat(request: HttpRequest, slug: str | None = None, ident: str | None = None) -> HttpResponse:
    conversation = _find(request, slug, ident)
    form = bind(MessageForm, request)
    if form.is_valid():
        with refusals_on(form):
            given = form.cleaned_data
            turn = services.send(
                actor=actor_of(request),
                conversation=conversation,
                text=given["message"],
                max_cost_usd=given["max_cost_usd"],
                key=form.key_for(given["message"]),
            )
            return redirect(f"{turn.conversation.get_absolute_url()}#end")
    context = _offer(request, conversation, form["message"].value() or "")
    if conversation.pk:
        page = paginate(services.list_turns(conversation), request.GET.get("cursor"), TURNS_PER_PAGE)
        context |= {
            "page": page,
            "turns": [(turn, steps_of(turn)) for turn in reversed(page.rows)],
            "last": None if request.GET.get("cursor") else next(iter(page.rows), None),
        } | _status(request, conversation)
    else:
        context["projects"] = ProjectForm(request.GET, actor=actor_of(request))
        context["earlier"] = services.list_conversations(conversation.employee, actor=actor_of(request))[:10]
    return render_form(request, "conversations/chat.html", form, context)


@changes_nothing
@require_POST
def dry_run(request: HttpRequest, slug: str | None = None, ident: str | None = None) -> HttpResponse:
    """Show the send button's price and the next request, as the person types."""
    context = _offer(request, _find(request, slug, ident), request.POST.get("message", ""))
    return render(request, "conversations/_offer.html", context)


@require_safe
def turn_fragment(request: HttpRequest, pk: int) -> HttpResponse:
    conversation = get_object_or_404(Turn.objects.visible_to(actor_of(request)), pk=pk).conversation
    turn = services.list_turns(conversation).get(pk=pk)
    context = {"conversation": conversation, "turn": turn, "steps": steps_of(turn)}
    if turn.waiting and request.GET.get("waiting") == "".join(f"{one.pk}." for one in turn.waiting):
        return HttpResponse(status=204)  # Nothing has changed, and someone may be reading the arguments.
    if turn.job.is_open and not (turn.waiting or "waiting" in request.GET):
        return render(request, "conversations/_turn.html", context)
    return _with_news(request, "conversations/_turn.html", context, conversation)


@require_safe
def later_turns(request: HttpRequest, pk: int) -> HttpResponse:
    """Show the turns that colleagues, or other tabs, have sent since a given one."""
    conversation = get_object_or_404(Turn.objects.visible_to(actor_of(request)), pk=pk).conversation
    later = list(services.list_turns(conversation).filter(pk__gt=pk).reverse()[:TURNS_PER_PAGE])
    if not later:
        return HttpResponse(status=204)
    context = {
        "conversation": conversation,
        "turns": [(turn, steps_of(turn)) for turn in later],
        "last": later[-1],
    }
    return _with_news(request, "conversations/_turns.html", context, conversation)


def _with_news(
    request: HttpRequest, template: str, context: dict[str, Any], conversation: Conversation
) -> HttpResponse:
    """The fragment, with the status beside it redrawn, and a signal for the send button to ask its price again."""
    response = render(request, template, context)
    response.write(
        render_to_string(
            "conversations/_status.html", context | _status(request, conversation) | {"swap": True}, request
        )
    )
    return trigger_client_event(response, "chat-changed")


@require_POST
def decide(request: HttpRequest, pk: int, allow: bool) -> HttpResponse:
    permit = approvals.decide(actor=actor_of(request), ident=pk, allow=allow)
    return redirect(f"{permit.turn.conversation.get_absolute_url()}#end")


@require_safe
def receipt(request: HttpRequest, ident: str, number: int) -> HttpResponse:
    conversation = services.get_conversation(ident, actor=actor_of(request))
    segment = services.get_compaction(conversation, number)
    context = {"conversation": conversation, "segment": segment, "receipt": compaction_out(segment)}
    return render(request, "conversations/receipt.html", context)


def _status(request: HttpRequest, conversation: Conversation) -> dict[str, Any]:
    try:
        return {"status": status_out(conversation, actor_of(request))}
    except AlembicError:  # Such as an employee that names no model now. Its messages can still be read.
        return {}


def _offer(request: HttpRequest, conversation: Conversation, text: str) -> dict[str, Any]:
    context = {
        "conversation": conversation,
        "employee": conversation.employee,
        "steps_limit": MAX_STEPS,
    }
    try:
        context["preview"] = shown = services.preview(
            conversation, text if text.strip() else "…", actor_of(request)
        )
        services.check_online(actor_of(request), shown)
    except AlembicError as error:
        context["obstacle"] = str(error)
    return context
