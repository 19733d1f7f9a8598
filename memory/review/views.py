import re
import time
from collections.abc import Iterable
from itertools import groupby
from operator import attrgetter
from typing import Any

from django.contrib import messages
from django.db.models import Q, prefetch_related_objects
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.vary import vary_on_headers

from alembic_client.errors import Conflict, Invalid
from alembic_client.names import DEFAULT_SPACE
from alembic_client.text import counted, unify_line_ends
from foundation.accounts.actors import Actor
from foundation.paging import paginate
from foundation.web.forms import bind, form_view, require_valid
from foundation.web.requests import actor_of, as_arguments, is_htmx
from memory.access import private_spaces
from memory.anchors.services import list_moved
from memory.core.quoting import CORRECTIONS, Backing
from memory.core.records import Status
from memory.cues.services import Holder, describe_held, list_held
from memory.cues.sets import find_current
from memory.models import Record, Session
from memory.queries import find_relatives, get_record_by_key, list_history
from memory.reports import services as reports
from memory.review import forms, services
from memory.review.neighbours import find_conflicts, find_similar, list_passages
from memory.review.queue import Queue, count_closed, list_pending, measure_backlog
from memory.review.replacements import find_replaced
from memory.review.undo import find_last_verdict, undo_verdict
from memory.services import warn_of_secrets
from memory.spaces.forms import ShareForm
from memory.spaces.shares import draft_copy


@form_view
@vary_on_headers("HX-Request")
def review(request: HttpRequest) -> HttpResponse:
    """Show one pending record at a time. Each action answers with the next."""
    actor, filters = actor_of(request), forms.QueueForm(request.GET)
    waiting, queue = list_pending(actor=actor, **as_arguments(require_valid(filters))), Queue(actor)
    pending = queue.order(waiting)
    context: dict[str, Any] = {"form": filters}
    asked = request.GET.get("record", "")
    record = (
        pending.filter(pk=asked).first() if re.fullmatch("[0-9]{1,15}", asked) else None
    ) or pending.first()
    chosen = None  # What was chosen on this same card, if it comes back.
    if request.method == "POST":
        action = forms.ActionForm(request.POST)
        action.offer_rows("supersedes", Record.objects.visible_to(actor))
        given = require_valid(action)
        judged = get_record_by_key(given["record"], actor)
        stays = given["action"] in ("undo", "comment")
        try:
            context["news"] = _act(actor, judged, given)
            if given["action"] in ("approve", "share", "edit"):
                context |= _tell_of_held(judged, actor)
            if given["action"] == "edit" and judged.space in private_spaces():
                context["wording"] = list_history(judged, actor)[-1][1]
        except (Conflict, Invalid) as error:
            context["refusal"] = str(error)
            context["may_be_secret"] = error.field == "anyway"
            stays = not isinstance(error, services.AlreadyJudged)
            context["typed" if stays else "unsaved"] = given
            context["keeps_edit"] = stays and _holds_edit(judged, given)
        following = queue.is_after(judged) | (Q(pk=judged.pk) if stays else Q())
        record = pending.filter(following).first() or pending.first()
        if record == judged and given["action"] != "undo":
            chosen = given
            context |= {"ticked": chosen["supersedes"], "chosen": chosen}
        queue = Queue(actor)  # The verdict may have changed what is repeated.
        pending = queue.order(waiting)
    if record:
        count, later = pending.count(), pending.filter(queue.is_after(record)).count()
        context |= _present(record, actor, queue) | {"place": count - later, "count": count}
        context["project"] = record.project
        if (
            chosen and chosen["shown_project"] == record.project
        ):  # Otherwise it would hide a colleague's choice.
            context["project"] = chosen["project"]
    context["last"] = find_last_verdict(actor)
    if not is_htmx(request):
        filters.offer_choices(actor)
    return render(request, "review/_card.html" if is_htmx(request) else "review/one.html", context)


def _tell_of_held(judged: Record, actor: Actor) -> dict[str, Any]:
    """Say which cues are held on the record that stands after a verdict: this one, its wording or its heir."""
    record = get_record_by_key(judged.pk, actor)
    record = record.find_successor() or record
    return {"held_remark": describe_held(record), "held_on": record}


def _holds_edit(record: Record, given: dict[str, Any]) -> bool:
    """Whether the request carries an Edit box that the person has used."""
    if given["action"] in ("approve", "share"):
        return given["text"] not in ("", unify_line_ends(record.text).strip())
    return bool(given["action"] == "edit")


def _is_news(conflict: Record, given: dict[str, Any]) -> bool:
    """Whether a record came to stand after the card was shown. One that was only embedded since is no news."""
    times = [
        conflict.recorded_at,
        *conflict.events.values_list("at", flat=True),
        *conflict.moves.values_list("at", flat=True),
    ]
    return str(conflict.pk) not in given["seen"].split() and max(times).timestamp() >= (
        given["shown_at"] or 0
    )


def _has_new_cues(record: Record, given: dict[str, Any]) -> bool:
    """Whether a claim's cues were set after the page was shown. Approving it would turn them on unseen."""
    current = find_current(record)
    return bool(current and given["shown_at"] and current.at.timestamp() >= given["shown_at"])


def _act(actor: Actor, record: Record, given: dict[str, Any]) -> str:
    subject: dict[str, Any] = {"actor": actor, "space": record.space}
    share = given["share"] if given["action"] == "share" else ""
    older = [one.ident for one in given["supersedes"]]
    beyond = {one.space for one in given["supersedes"]} - {record.space, share}
    if beyond and given["action"] in ("approve", "share", "edit"):
        raise Invalid(
            f"A ticked record is in {min(beyond)}. Share this one there to replace it, or untick it."
        )
    is_checked = (
        given["seen"] and record.status == Status.PENDING and given["action"] in ("approve", "share", "edit")
    )
    if is_checked and any(_is_news(one, given) for one in find_conflicts(record, actor)):
        raise Conflict(
            "A record on the same subject has come since you opened this. Look at it, and choose again."
        )
    if is_checked and given["shown_project"] != record.project:
        raise Conflict("Its project has changed since you opened this. Look at it, and choose again.")
    if is_checked and _has_new_cues(record, given):
        raise Conflict("Its cues have changed since you opened this. Look at them, and choose again.")
    project = None if given["project"] == given["shown_project"] else given["project"]
    approval: dict[str, Any] = subject | {
        "idents": [record.ident],
        "verdict": Status.APPROVED,
        "supersedes": older,
        "project": project,
        "backing": Backing(given["backing"]) if given["backing"] else None,
    }
    replaced = f", in the place of {counted(len(older), 'older record')}" if older else ""
    match given["action"]:
        case "approve":
            if actor.is_member and _holds_edit(record, given):
                raise Invalid(
                    "You have edited it, so nothing was approved. Save it in your words, or discard your changes."
                )
            services.judge(**approval)
            return f"Approved{replaced}."
        case "share":
            require_valid(ShareForm(given, actor=actor))
            if _holds_edit(record, given):
                raise Invalid(
                    "You have edited it, so nothing was shared. Save it in your words, and share that."
                )
            services.judge(**approval, share=share)
            if record.handover and not record.handover.is_copy:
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
        case "same" | "overtaken":
            other, is_same = get_record_by_key(given["other"] or 0, actor), given["action"] == "same"
            services.give_way(**subject, ident=record.ident, to=other, is_same=is_same)
            return "Noted as the same." if is_same else "Noted as replaced by the newer record."
        case "undo":
            was_copied = record.handover is not None and record.handover.is_copy
            undo_verdict(**subject, ident=record.ident, event=given["event"])
            if was_copied:
                return "Undone. What was shared is retracted, and stays readable until you erase it."
            return "Undone."
        case "comment":
            services.add_comment(**subject, ident=record.ident, text=given["text"])
    return ""


def _present(record: Record, actor: Actor, queue: Queue) -> dict[str, Any]:
    shown_at = time.time()
    prefetch_related_objects([record], "shares", "shared_from")
    replaced, alike = find_replaced(record, actor), queue.list_alike(record)
    conflicts = [one for one in find_conflicts(record, actor) if one != replaced]
    context: dict[str, Any] = {
        "record": record,
        "replaced": replaced,
        "conflicts": conflicts,
        "similar": [
            one for one in find_similar(record, actor=actor) if one not in (*conflicts, *alike, replaced)
        ],
        "repeat": queue.find_repeat(record),
        "alike": alike,
        "shown_at": repr(shown_at),
        "corrections": CORRECTIONS.items(),
        "passages": list_passages(record, actor),
        **find_relatives(record, actor),
    }
    if actor.is_member and record.space in private_spaces():
        context |= {
            "share_form": ShareForm(actor=actor, besides=record.space, initial={"share": DEFAULT_SPACE}),
            "copy": draft_copy(record),
        }
    return context


@form_view
def review_list(request: HttpRequest) -> HttpResponse:
    actor, bulk = actor_of(request), bind(forms.BulkForm, request)
    queue, shown_at = Queue(actor), repr(time.time())
    bulk.offer_rows("records", Record.objects.visible_to(actor))
    if bulk.is_valid():
        _judge_ticked(request, queue.order(bulk.cleaned_data["records"].with_status()), bulk.cleaned_data)
        return redirect(request.get_full_path())
    filters = forms.QueueForm(request.GET)
    pending = list_pending(actor=actor, **as_arguments(require_valid(filters)))
    page = paginate(queue.order(pending), request.GET.get("cursor"))
    filters.offer_choices(actor)
    sessions = Session.objects.visible_to(actor).in_bulk({vars(one)["group"] for one in page.rows})
    grouped = [(key, list(same)) for key, same in groupby(page.rows, attrgetter("group"))]
    groups = [(sessions.get(key), queue.find_repeat(same[0]), same) for key, same in grouped]
    context = {"form": filters, "bulk": bulk, "page": page, "groups": groups, "shown_at": shown_at}
    if actor.is_member and {one.space for one in page.rows} & private_spaces():
        context["share_form"] = ShareForm(actor=actor, initial={"share": DEFAULT_SPACE})
    return render(request, "review/list.html", context)


def _judge_ticked(request: HttpRequest, records: Iterable[Record], given: dict[str, Any]) -> None:
    """Give each record the verdict, unless it needs a look of its own, and say what came of it."""
    actor, verdict = actor_of(request), Status.REJECTED if given["verdict"] == "rejected" else Status.APPROVED
    share = require_valid(ShareForm(given, actor=actor))["share"] if given["verdict"] == "shared" else ""
    holder, private, judged, shared, left = Holder(actor), private_spaces(), 0, 0, 0
    for record in records:
        is_approval = (verdict, record.status) == (Status.APPROVED, Status.PENDING)
        has_moved = request.POST.get(f"project-{record.pk}", record.project) != record.project
        if is_approval and (
            record.cautions or has_moved or _has_new_cues(record, given) or find_conflicts(record, actor)
        ):
            left += 1
            continue
        to = share if record.space in private - {share} else ""
        try:
            services.judge(
                actor=actor,
                space=record.space,
                idents=[record.ident],
                verdict=verdict,
                reason=given["reason"],
                share=to,
                holder=holder,
            )
        except Conflict as error:
            messages.warning(request, str(error))
            continue
        judged, shared = judged + 1, shared + bool(to)
        if is_approval and (remark := describe_held(record.find_heir())):
            messages.warning(request, f"{remark} It waits under Held cues.")
    if left:
        why = "close to another record, with a warning, or just changed"
        messages.warning(request, f"Left for one at a time: {counted(left, 'claim')} {why}.")
    also = f", and shared {shared} to {share}" if share else ""
    messages.success(request, f"You {verdict} {counted(judged, 'record')}{also}.")


def backlog(request: HttpRequest) -> dict[str, object]:
    """Give templates the queue's length, as a function, so that only pages that show it pay for it."""
    return {
        "measure_backlog": lambda: measure_backlog(actor_of(request)),
        "measure_with_reports": lambda: reports.measure_with_reports(actor_of(request)),
        "count_closed_claims": lambda: count_closed(actor_of(request)),
        "count_held": lambda: list_held(actor_of(request)).count(),
        "count_moved": lambda: list_moved(actor_of(request)).count(),
        "count_reports": lambda: reports.list_open(actor_of(request)).count(),
    }
