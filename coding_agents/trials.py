"""Trying a project's memory: what a new session would be given or stopped from. Nothing is stored or counted."""

from typing import Any, Literal

from django import forms
from django.http import HttpRequest, HttpResponse
from django.views.decorators.vary import vary_on_headers

from alembic_client.answers import Answer
from alembic_client.errors import Invalid
from coding_agents.context import HookEvent, answer_event
from foundation.accounts.actors import Actor
from foundation.core.validation import validate
from foundation.web.forms import Form, LongText, bind, form_view, refusals_on, render_form
from foundation.web.requests import actor_of, is_htmx
from memory.projects.services import follow_merges

Kind = Literal["brief", "prompt", "command", "edit", "error"]


def try_moment(actor: Actor, project: str, kind: Kind, text: str = "", path: str = "") -> Answer:
    """Answer a moment as this person's hook would. An edit adds `text` to the file `path`."""
    if kind == "edit" and not path:
        raise Invalid("An edit needs its file's path in the repository.", field="path")
    events: dict[Kind, dict[str, Any]] = {
        "brief": {"event": "SessionStart"},
        "prompt": {"event": "UserPromptSubmit", "prompt": text},
        "command": {"event": "PreToolUse", "tool": "Bash", "input": {"command": text}},
        "edit": {"event": "PreToolUse", "tool": "Edit", "input": {"file_path": path, "new_string": text}},
        "error": {"event": "PostToolUseFailure", "tool": "Bash", "error": text},
    }
    event = events[kind] | {"session": "trial", "project": project, "is_trial": True}
    return answer_event(actor, validate(HookEvent, event))


class MomentForm(Form):
    kind = forms.ChoiceField(
        label="Try",
        choices=[
            ("prompt", "A prompt"),
            ("command", "A command"),
            ("edit", "An edit"),
            ("error", "An error"),
        ],
    )
    text = LongText(label="Its text", max_length=10_000, help_text="It is not stored.")
    path = forms.CharField(
        label="For an edit, the file that gains this text",
        required=False,
        max_length=1000,
        help_text="Such as src/app.py.",
    )


@form_view
@vary_on_headers("HX-Request")
def project_trial(request: HttpRequest, pk: int) -> HttpResponse:
    """Show a project's brief, and try a moment against its records. The project's page loads this."""
    actor, form = actor_of(request), bind(MomentForm, request)
    project = follow_merges(pk, actor)
    context: dict[str, object] = {"project": project, "brief": try_moment(actor, project.name, "brief")}
    if form.is_valid():
        with refusals_on(form):
            context["answer"] = try_moment(actor, project.name, **form.cleaned_data)
    return render_form(
        request, "projects/_trial.html" if is_htmx(request) else "projects/trial.html", form, context
    )
