from django.http import HttpRequest, HttpResponse

from alembic_client.errors import Invalid
from alembic_client.meetings.source import MAX_BYTES, MAX_MEGABYTES, read_meeting
from extractors.notes import services
from extractors.notes.core.markdown import render_markdown
from extractors.notes.forms import MeetingForm, SaveForm
from foundation.web.forms import bind, form_view, refusals_on, render_form
from foundation.web.requests import actor_of

SHOWN = 500
"""Of each kind of item. The Markdown on the page has them all."""


@form_view
def notes(request: HttpRequest) -> HttpResponse:
    form = bind(MeetingForm, request)
    context: dict[str, object] = {"megabytes": MAX_MEGABYTES}
    if form.is_valid():
        with refusals_on(form):
            text = _read_text(request, form)
            found = services.take_notes(text)
            # A dropped file's text goes into the box, to be corrected and read again.
            form = MeetingForm({"text": text})
            context |= {"notes": found, "markdown": render_markdown(found), "text": text, "shown": SHOWN}
            context |= _save(request, form)
    return render_form(request, "notes/notes.html", form, context)


def _read_text(request: HttpRequest, form: MeetingForm) -> str:
    files = request.FILES.getlist("files")
    if len(files) > 1:
        raise Invalid("Choose one meeting at a time.")
    text = read_meeting(files[0].read(MAX_BYTES + 1) if files else form.cleaned_data["text"])
    if not text.strip():
        raise Invalid("There is no text to read. Paste a meeting, or choose its file.", field="text")
    return text


def _save(request: HttpRequest, meeting: MeetingForm) -> dict[str, object]:
    form = SaveForm(request.POST if "save" in request.POST else None, actor=actor_of(request))
    chosen = request.POST.getlist("decisions")
    context: dict[str, object] = {
        "save_form": form,
        "chosen": set(chosen),
    }
    if form.is_valid():
        with refusals_on(form):
            context["saved"] = services.save_decisions(
                actor=actor_of(request),
                source=form.cleaned_data["text"],
                space=form.cleaned_data["agent"],
                chosen=chosen,
            )
    meeting.http_status = form.http_status
    return context
