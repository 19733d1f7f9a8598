from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST, require_safe

from foundation.accounts.models import Role
from foundation.web.forms import bind, form_view, refusals_on, render_form
from foundation.web.requests import actor_of, next_path
from memory.cues.services import describe_reach, require_as_shown
from memory.queries import get_record_by_key
from memory.spaces import forms, services, shares


@form_view
def space_list(request: HttpRequest) -> HttpResponse:
    actor, form = actor_of(request), bind(forms.NewSpaceForm, request)
    if form.is_valid():
        with refusals_on(form):
            return redirect("space", services.create_space(actor=actor, **form.cleaned_data).name)
    spaces = services.list_spaces(actor)
    return render_form(
        request,
        "spaces/list.html",
        form,
        {"spaces": spaces, "has_own_space": any(one.is_own for one in spaces)},
    )


@require_POST
def create_own_space(request: HttpRequest) -> HttpResponse:
    space = services.create_own_space(actor=actor_of(request))
    messages.success(request, f"Your space is {space.name}. Only you can read it.")
    return redirect(next_path(request) or "spaces")


@require_safe
def space_detail(request: HttpRequest, name: str) -> HttpResponse:
    space = services.get_space(name, actor := actor_of(request))
    context = {
        "space": space,
        "changes": services.list_changes(name, actor)[:100],
        "others": services.list_others(space),
    }
    return render(request, "spaces/detail.html", context)


@require_POST
def add_member(request: HttpRequest, name: str) -> HttpResponse:
    services.add_member(actor=actor_of(request), name=name, user=request.POST.get("user", ""))
    return redirect("space", name)


@require_POST
def remove_member(request: HttpRequest, name: str) -> HttpResponse:
    space = services.remove_member(actor=actor_of(request), name=name, user=request.POST.get("user", ""))
    return redirect("space", name) if space.is_readable else redirect("spaces")


@require_POST
def close_space(request: HttpRequest, name: str) -> HttpResponse:
    services.close_space(actor=actor_of(request), name=name, members=request.POST.getlist("members"))
    return redirect("space", name)


@form_view
def share_record(request: HttpRequest, pk: int) -> HttpResponse:
    record = get_record_by_key(pk, actor := actor_of(request))
    actor.require(Role.MEMBER, "share records")
    form = bind(forms.ShareForm, request, actor=actor, besides=record.space)
    if form.is_valid():
        with refusals_on(form):
            require_as_shown(record, request.POST.get("reach"))
            copy = shares.share_record(
                actor=actor, space=record.space, ident=record.ident, to=form.cleaned_data["share"]
            )
            messages.success(request, f"This is how it stands in {copy.space}.")
            return redirect(copy)
    context = {"record": record, "copy": shares.draft_copy(record), "reach": describe_reach(record)}
    return render_form(request, "spaces/share.html", form, context)
