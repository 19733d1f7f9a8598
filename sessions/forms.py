from typing import Any

from django import forms

from alembic_client.documents.kinds import KINDS
from alembic_client.histories.readers import FORMATS
from alembic_client.projects import check_project
from foundation.accounts.actors import Actor
from foundation.uploads.forms import UploadForm
from foundation.web.forms import Form, choices_with_any, refusals_on
from memory.projects.forms import ProjectField, ProjectsForm
from memory.projects.services import list_names
from memory.spaces.forms import SpaceField
from memory.spaces.services import list_history_destinations


class HistorySpaceForm(Form):
    """The choice of a space for history. With none chosen, it is the person's own."""

    agent = SpaceField(label="Into the space", required=False)

    def __init__(self, *args: Any, actor: Actor, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.spaces = list_history_destinations(actor)
        choices = [(one.name, f"{one.name}, for {one.readers}") for one in self.spaces]
        self.fields["agent"].choices = choices  # type: ignore[attr-defined]


class ImportForm(UploadForm, HistorySpaceForm):
    model = forms.CharField(
        required=False,
        max_length=200,
        label="Model, if you may distil them later",
        help_text="The preview then shows what that would send and cost. Importing calls no model.",
        widget=forms.TextInput({"placeholder": "Such as claude-haiku-5-5"}),
    )
    no_actions = forms.BooleanField(
        required=False, label="Leave out the assistant's commands and other actions"
    )
    documents = forms.BooleanField(required=False, widget=forms.HiddenInput)

    def clean(self) -> dict[str, Any]:
        self.cleaned_data["actions"] = not self.cleaned_data.pop("no_actions", False)
        return self.cleaned_data


class DocumentsForm(ImportForm):
    """An upload doesn't say which repository it is from, so the person does."""

    project = forms.CharField(
        required=False,
        max_length=200,
        label="Their project",
        help_text="Its name here, or its repository's, such as github.com/acme/shop.",
        widget=forms.TextInput({"list": "known-projects"}),
    )
    everywhere = forms.BooleanField(
        required=False,
        label="They hold in every project",
        widget=forms.CheckboxInput({"data-instead-of": "project"}),
    )

    def __init__(self, *args: Any, actor: Actor, **kwargs: Any) -> None:
        super().__init__(*args, actor=actor, **kwargs)
        self.projects = list_names(actor)

    def clean(self) -> dict[str, Any]:
        project = self.cleaned_data.get("project", "")
        if self.cleaned_data.pop("everywhere", False) == bool(project):
            self.add_error("project", "Either name their project, or tick that they hold in every project.")
        elif project:
            with refusals_on(self):
                self.cleaned_data["project"] = check_project(project)
        return super().clean()


class SessionFilterForm(ProjectsForm):
    q = forms.CharField(
        required=False,
        label="Search",
        widget=forms.SearchInput({"placeholder": "Search titles, projects and turns"}),
    )
    agent = forms.CharField(required=False, widget=forms.Select, label="Space")
    project = ProjectField()
    source = forms.ChoiceField(
        required=False,
        choices=[("", "Any source"), *((name, known.label) for name, known in (FORMATS | KINDS).items())],
    )

    def __init__(self, *args: Any, spaces: list[str], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["agent"].widget.choices = choices_with_any(
            "space", sorted({*spaces, self.data.get("agent", "")} - {""})
        )


class TurnForm(Form):
    turn = forms.IntegerField(required=False, min_value=0, max_value=2**62)
