from collections.abc import Callable

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from foundation.jobs.models import Job
from foundation.web.forms import Form, bind, form_view, refusals_on, render_form
from foundation.web.requests import actor_of
from memory.erasure.reach import SharedChoice
from memory.models import Record, Session
from memory.queries import get_record_by_key
from operations.erasure import services
from operations.erasure.choosing import list_readable


class ErasureForm(Form):
    reason = forms.CharField(
        help_text="It stays on the tombstone with your name, so don't repeat the text in it."
    )
    shared = forms.TypedChoiceField(
        label="What becomes of them?",
        choices=[
            (SharedChoice.KEEP.value, "Keep them, with their quotes"),
            (SharedChoice.ERASE.value, "Erase them too, for everyone"),
        ],
        coerce=SharedChoice,
        empty_value=None,
        required=False,
        widget=forms.RadioSelect,
    )


@form_view
def erase_record(request: HttpRequest, pk: int) -> HttpResponse:
    record = get_record_by_key(pk, actor_of(request))
    return _confirm(request, record, "record", record.text, services.erase_record)


@form_view
def erase_session(request: HttpRequest, pk: int) -> HttpResponse:
    session = get_object_or_404(Session.objects.visible_to(actor_of(request)), pk=pk)
    return _confirm(request, session, "session", session.title or session.ident, services.erase_session)


def _confirm(
    request: HttpRequest, subject: Record | Session, noun: str, text: str, erase: Callable[..., Job]
) -> HttpResponse:
    actor = actor_of(request)
    services.require_right(actor, subject)
    form = bind(ErasureForm, request)
    if form.is_valid():
        with refusals_on(form):
            return redirect(
                "job", erase(actor=actor, space=subject.space, ident=subject.ident, **form.cleaned_data).pk
            )
    shared = services.list_shared(actor, subject)
    context = {
        "subject": subject,
        "noun": noun,
        "text": text,
        "shared": list_readable(shared, actor),
        "shared_total": len(shared),
    }
    return render_form(request, "erasure/confirm.html", form, context)
