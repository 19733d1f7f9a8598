from django.contrib import messages
from django.db.models import prefetch_related_objects
from django.http import FileResponse, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_safe

from alembic_client.terms import best_passage, query_terms
from alembic_client.text import counted
from foundation.accounts.actors import Actor
from foundation.accounts.models import Role
from foundation.paging import paginate
from foundation.web.forms import bind, form_view, refusals_on, render_form, require_valid
from foundation.web.requests import actor_of, as_arguments
from foundation.web.responses import zip_response
from memory import forms, logs, queries, services
from memory.access import closed_spaces, private_spaces
from memory.actions import read_actions
from memory.core.closeness import is_answer
from memory.core.quoting import QUOTE_KEYS
from memory.core.records import KNOWLEDGE, Status, Store, parse_store
from memory.cues.forms import CuesForm
from memory.cues.services import describe_reach, require_as_shown
from memory.models import Record
from memory.provenance import lineage
from memory.provenance.exposures import count_uses
from memory.recall import EXAMPLE_PROJECT
from memory.search.embedding import explain_index
from memory.search.hits import NOTHING_CLOSE, group_by_session, is_nothing_close
from memory.spaces import notes
from memory.spaces.shares import find_shared, may_be_shared


@require_safe
def record_list(request: HttpRequest) -> HttpResponse:
    spaces = queries.list_space_names(actor := actor_of(request))
    form = forms.RecordFilterForm(request.GET, actor=actor, spaces=spaces)
    filters = as_arguments(require_valid(form))
    query, cursor, answers = filters.pop("q"), request.GET.get("cursor"), []
    scope = {key: filters[key] for key in ("space", "project")}
    is_open = not any(value for key, value in filters.items() if key not in scope)
    if query:
        page = queries.page_matches(query, cursor, actor=actor, **filters)
        answers = [one for one in page.rows if one.fit.leads and is_answer(one.fit.cosine, one.fit.share)]
    elif is_open:
        page = queries.page_knowledge(cursor, actor=actor, **scope)
    else:
        page = queries.page_records(cursor, actor=actor, **filters)
    terms = query_terms(query)
    rows = [one for one in page.rows if one not in answers]
    groups = group_by_session(rows) if query else [[one] for one in rows]
    sessions = queries.find_sessions([group[0] for group in groups], actor) if query else {}
    context = {
        "form": form,
        "page": page,
        "answers": answers,
        "groups": [
            (sessions.get(group[0].pk), [(one, best_passage(one.text, terms, 240)) for one in group])
            for group in groups
        ],
        "nothing_close": NOTHING_CLOSE if is_nothing_close(page.rows) and not cursor else "",
        "terms": terms,
        "is_knowledge": is_open and not query,
        "is_empty": not spaces,
        "has_examples": any(one.project == EXAMPLE_PROJECT and not one.is_erased for one in page.rows),
        "index_remark": explain_index() if query else "",
    }
    return render(request, "memory/list.html", context)


@form_view
def record_detail(request: HttpRequest, pk: int) -> HttpResponse:
    """Show a record. Its one form retracts the record."""
    record = queries.get_record_by_key(pk, actor := actor_of(request))
    form = bind(forms.RetractForm, request)
    if form.is_valid():
        with refusals_on(form):
            services.retract_record(actor=actor, space=record.space, ident=record.ident, **form.cleaned_data)
            messages.success(request, _describe_retraction(record, actor))
            return redirect(record)
    is_turn = record.store == Store.TRANSCRIPT and not record.is_erased
    prefetch_related_objects([record], "events", "moves", "shares", "shared_from")
    context = {
        "record": record,
        "actions": read_actions([record.pk]).get(record.pk) if is_turn else [],
        "shown_apart": (
            *QUOTE_KEYS,
            "supersedes",
            "after",
            "earlier_actions",
            "backing",
            "cautions",
            "reworded",
            "adr_status",
        ),
        "uses": count_uses(record),
        "history": queries.list_history(record, actor),
        "replaced": [
            (older, notes.list_events(older, closed_spaces(actor))[-1])
            for older in queries.list_replaced_by(record, actor)
        ],
        "withdrawn_bases": lineage.list_withdrawn_bases(record, actor)[:5],
        "page": paginate(lineage.list_outdated_by(record, actor), request.GET.get("cursor")),
        "is_private": record.space in private_spaces(),
        "heir": find_shared(record, actor),
        "original": queries.list_records(actor=actor)
        .filter(shares__copy=record, shares__is_copy=True)
        .first()
        if record.share
        else None,
        "may_be_shared": may_be_shared(record) and record.status != Status.PENDING,
        "may_erase": actor.is_admin or (actor.is_member and queries.has_brought(actor, record)),
        **queries.find_relatives(record, actor),
    }
    return render_form(request, "memory/detail.html", form, context)


def _describe_retraction(record: Record, actor: Actor) -> str:
    message = "Retracted. No new prompt will hold it"
    if kept_out := lineage.list_outdated_by(record, actor).count():
        message += f", or the {counted(kept_out, 'write-back')} that may repeat it"
    if record.exposures.filter(run=None, coding_session=None).exists():
        message += ". A chat that saw it keeps what was already said there, until that is erased"
    return f"{message}."


@require_safe
def find_record(request: HttpRequest) -> HttpResponse:
    return redirect(
        queries.get_record(request.GET.get("agent", ""), request.GET.get("id", ""), actor_of(request))
    )


@form_view
def add_record(request: HttpRequest, store: str) -> HttpResponse:
    actor, chosen = actor_of(request), parse_store(store)
    actor.require(Role.MEMBER, "write to memory")
    form = bind(forms.AddForm, request, actor=actor, store=chosen)
    cues_form = bind(CuesForm, request) if chosen in KNOWLEDGE else None
    if form.is_valid() and (cues_form is None or cues_form.is_valid()):
        given = form.record | ({"when": cues_form.cues} if cues_form else {})
        with refusals_on(form):
            record = services.add_record(
                actor=actor, store=chosen, space=form.cleaned_data["agent"], record=given
            )
            messages.success(request, f"Added to the {chosen} store of {record.space}.")
            return redirect(record)
    context = {"store": chosen, "stores": list(Store), "cues_form": cues_form}
    return render_form(request, "memory/add.html", form, context)


@form_view
def supersede_record(request: HttpRequest, pk: int) -> HttpResponse:
    old = queries.get_record_by_key(pk, actor := actor_of(request))
    actor.require(Role.MEMBER, "supersede records")
    form = bind(forms.SupersedeForm, request, old=old)
    cues_form, reach = None, describe_reach(old)
    if old.when and not old.is_withdrawn:
        is_current = request.method == "POST" and request.POST.get("reach", reach) == reach
        cues_form = CuesForm(request.POST) if is_current else CuesForm.showing(old.when)
    if form.is_valid() and not (cues_form and cues_form.errors):
        with refusals_on(form):
            require_as_shown(old, request.POST.get("reach"))
            new = services.supersede_record(
                actor=actor,
                space=old.space,
                ident=old.ident,
                record=form.record | ({"when": cues_form.cues} if cues_form else {}),
                reason=form.cleaned_data["reason"],
            )
            messages.success(request, "This record now stands in the old one's place.")
            return redirect(new)
    return render_form(
        request, "memory/supersede.html", form, {"record": old, "cues_form": cues_form, "reach": reach}
    )


@require_safe
def export_logs(request: HttpRequest) -> FileResponse:
    return zip_response(request, logs.export_logs(actor_of(request)), "memory.zip")
