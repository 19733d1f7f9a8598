from typing import Any

from django import forms

from foundation.accounts.actors import Actor
from foundation.web.forms import Form
from memory.projects.services import list_names


class ProjectField(forms.CharField):
    """A project's name, or blank. One that nothing has yet is kept as it was given."""

    widget = forms.Select

    def __init__(self, blank: str = "Any project", **options: Any) -> None:
        super().__init__(required=False, **options)
        self.blank = blank


class ProjectsForm(Form):
    """A form that fills each `ProjectField` with the projects that this person can see."""

    def __init__(self, *args: Any, actor: Actor, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.projects = list_names(actor)
        for key, field in self.fields.items():
            if isinstance(field, ProjectField):
                names = sorted({*self.projects, self[key].value() or ""} - {""})
                field.widget.choices = [("", field.blank), *zip(names, names, strict=True)]


class ProjectForm(ProjectsForm):
    project = ProjectField()


class RenameForm(Form):
    to = forms.CharField(label="New name", help_text="Imports and bindings still find it by its old one.")
