from collections.abc import Iterable
from typing import Any

from django import forms

from alembic_client.names import DEFAULT_SPACE
from foundation.web.forms import Form, LongText, choices_with_any
from memory.core.records import TEXT_KEYS, Origin, Status, Store
from memory.models import Record
from memory.projects.forms import ProjectField, ProjectsForm
from memory.services import warn_of_secrets
from memory.spaces.forms import SpaceField, SpacesForm


def _choice(name: str, values: Iterable[str]) -> forms.ChoiceField:
    return forms.ChoiceField(choices=choices_with_any(name, values), required=False)


class RecordFilterForm(ProjectsForm):
    q = forms.CharField(
        required=False, widget=forms.SearchInput({"placeholder": "Search memory"}), label="Search"
    )
    agent = forms.CharField(required=False, widget=forms.Select, label="Space")
    project = ProjectField()
    store = _choice("store", Store)
    origin = _choice("origin", Origin)
    status = _choice("status", Status)
    session = forms.CharField(required=False, widget=forms.HiddenInput)

    def __init__(self, *args: Any, spaces: Iterable[str], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        names = sorted({*spaces, self.data.get("agent", "")} - {""})
        self.fields["agent"].widget.choices = choices_with_any("space", names)


class Lines(LongText):
    """A list of strings, typed one to a line."""

    def __init__(self) -> None:
        super().__init__(required=False, help_text="One per line.")

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(value) if isinstance(value, list) else value

    def clean(self, value: Any) -> list[str]:
        return [line.strip() for line in super().clean(value).split("\n") if line.strip()]


def _store_fields(store: str) -> dict[str, forms.Field]:
    confidence = forms.FloatField(required=False, min_value=0, max_value=1, help_text="From 0 to 1.")
    others: dict[str, dict[str, forms.Field]] = {
        Store.EPISODIC: {"context": LongText(required=False)},
        Store.SEMANTIC: {
            "concept": forms.CharField(required=False),
            "confidence": confidence,
            "associations": Lines(),
        },
        Store.PROCEDURAL: {"steps": Lines()},
        Store.DECISION: {
            "rationale": LongText(required=False),
            "alternatives": Lines(),
            "confidence": confidence,
            "associations": Lines(),
        },
        Store.TRANSCRIPT: {
            "role": forms.ChoiceField(choices=[("user", "user"), ("assistant", "assistant")]),
            "session": forms.CharField(required=False),
        },
    }
    return {TEXT_KEYS[store]: LongText(rows=4), **others[store]}


class RecordForm(Form):
    def __init__(self, *args: Any, store: str, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        own = _store_fields(store)
        self._keys = list(own)
        self.fields = own | self.fields

    def clean(self) -> None:
        """Warn of a secret before the record is stored, since memory can't be edited."""
        if warning := warn_of_secrets([self.cleaned_data.get(key) for key in self._keys]):
            self.fields["anyway"] = forms.BooleanField(
                required=False, label="It is no secret: store it as it is"
            )
            if "anyway" not in self.data:
                raise forms.ValidationError(f"{warning} Take it out, or tick the box below.")

    @property
    def record(self) -> dict[str, Any]:
        return {key: value for key in self._keys if (value := self.cleaned_data[key]) not in (None, "", [])}


class AddForm(RecordForm, SpacesForm):
    agent = SpaceField(initial=DEFAULT_SPACE, label="Space")
    project = forms.CharField(
        required=False,
        widget=forms.TextInput({"list": "projects", "autocomplete": "off"}),
        help_text="Where it is true. Leave it empty for everywhere.",
    )

    @property
    def record(self) -> dict[str, Any]:
        return super().record | {"project": self.cleaned_data["project"] or None}


class SupersedeForm(RecordForm):
    reason = forms.CharField(required=False, label="Why it changes")

    def __init__(self, *args: Any, old: Record, **kwargs: Any) -> None:
        initial = {TEXT_KEYS[old.store]: old.text, **old.data, "session": old.session}
        initial.pop("rationale", None)  # It is the reason for the decision that is being given up.
        initial.pop("alternatives", None)
        # The new record is the person's own, so the model's marks don't carry over.
        if old.is_interpretation:
            initial.pop("associations", None)
        else:
            initial["confidence"] = old.confidence
        super().__init__(*args, store=old.store, initial=initial, **kwargs)


class RetractForm(Form):
    reason = forms.CharField(label="Why should it be retracted?")
