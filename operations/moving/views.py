from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from foundation.web.forms import bind, form_view, refusals_on, render_form
from foundation.web.requests import actor_of, as_arguments
from memory.core.records import Store
from memory.models import Session
from memory.spaces.forms import SpaceField, SpacesForm
from memory.spaces.moves import list_moving, list_relied_on
from operations.moving import services


class MoveForm(SpacesForm):
    to = SpaceField(label="Move it to")
    agent = forms.CharField(widget=forms.HiddenInput)  # Where the page showed it, in case it has moved since.


@form_view
def move_session(request: HttpRequest, pk: int) -> HttpResponse:
    session = get_object_or_404(Session.objects.visible_to(actor := actor_of(request)), pk=pk)
    services.require_right(actor, session)
    form = bind(MoveForm, request, actor=actor, besides=session.space, initial={"agent": session.space})
    if form.is_valid():
        with refusals_on(form):
            services.move_sessions(actor=actor, idents=[session.ident], **as_arguments(form.cleaned_data))
            messages.success(request, f"Moved to {form.cleaned_data['to']}.")
            return redirect(session)
    claims = list_moving(session).exclude(store=Store.TRANSCRIPT).count()
    context = {"session": session, "claims": claims, "relied_on": list_relied_on(session, actor.name)}
    return render_form(request, "sessions/move.html", form, context)
